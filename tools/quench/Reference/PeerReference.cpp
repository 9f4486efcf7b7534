#include "tools/quench/Reference/PeerReference.h"

#include "tools/quench/Reference/Comparer.h"
#include "tools/quench/Reference/Peer.h"
#include "tools/quench/Reference/Values.h"

namespace quench {
namespace {

class PeerReference : public Comparer {
public:
  PeerReference(const std::string &path, bool isOnnx, const Build &build)
      : isOnnx(isOnnx), peer(isOnnx ? "onnx" : "exported", path), example(peer.examples()) {
    const QuenchMethod &method = *build.api->method(build.indexOf("forward"));
    for (const QuenchParameter &parameter :
         llvm::ArrayRef(method.parameters, method.parameter_count))
      names.emplace_back(parameter.name);
  }

  const char *name() const override { return isOnnx ? "ONNX Runtime" : "PyTorch"; }

  llvm::Expected<std::optional<std::vector<QuenchValue>>> examples(Invocation &ours,
                                                                   const std::string &) override {
    if (example.isNone())
      return std::nullopt;
    llvm::Expected<QuenchValue> all = toOurs(ours, example, /*keepsElements=*/true);
    if (!all)
      return all.takeError();
    return ours.items(*all).vec();
  }

  std::vector<int64_t> integers(const std::string &) override { return {}; }

  std::optional<Rejection> attempt(llvm::ArrayRef<Call> calls, bool) override try {
    std::optional<Raised> error = run(calls, 0, false).outcomes.back().error;
    return error ? std::optional(Rejection{*error, 0}) : std::nullopt;
  } catch (const std::exception &error) {
    return Rejection{{error.what()}, 0};
  }

private:
  Run run(llvm::ArrayRef<Call> calls, uint64_t seed, bool isPerturbed) override {
    std::vector<std::vector<c10::IValue>> all;
    for (const Call &call : calls)
      all.push_back(
          argumentsFor(parameters(call.method), *call.holder, call.arguments, isPerturbed));
    auto [outcomes, hasDrawn] = peer.run(all, names, seed);
    return {outcomes, hasDrawn};
  }

  std::vector<c10::Argument> parameters(const std::string &) override {
    std::vector<c10::Argument> all;
    for (const std::string &name : names)
      all.emplace_back(name, c10::AnyType::get());
    return all;
  }

  bool isOnnx;
  Peer peer;
  c10::IValue example;
  std::vector<std::string> names;
};

} // namespace

std::unique_ptr<Reference> openPeer(const std::string &path, FileFormat format,
                                    const Build &build) {
  return std::make_unique<PeerReference>(path, format == FileFormat::Onnx, build);
}

} // namespace quench
