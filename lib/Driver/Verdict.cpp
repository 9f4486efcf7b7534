#include "lib/Driver/Verdict.h"

#include "conversions/TsToNd/Interface/Signature.h"
#include "conversions/TsToNd/Values/Data.h"
#include "lib/Driver/Summary.h"
#include "lib/Inference/Proposal.h"
#include "lib/Support/Process/Progress.h"
#include "lib/Support/Shell.h"
#include "lib/Support/SourceLines.h"

using namespace mlir;
namespace json = llvm::json;

namespace quench {
namespace {

/// The evaluator's steps for all the methods' proposals.
constexpr int64_t kMaxSteps = 24'000'000;
/// Proposed types that would cost more are not put to the compiler's own test.
constexpr int64_t kMaxCostToConfirm = 8'000'000;

json::Object obstacleOf(Diagnostic &diagnostic) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  printDiagnostic(stream, diagnostic);
  json::Object obstacle{{"message", utf8(diagnostic.str())}, {"text", utf8(text)}};
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>()) {
    obstacle["file"] = utf8(place.getFilename());
    obstacle["line"] = place.getLine();
  }
  return obstacle;
}

bool isSame(const json::Value &a, const json::Value &b) {
  return a.getAsObject()->getString("message") == b.getAsObject()->getString("message") &&
         a.getAsObject()->getInteger("line") == b.getAsObject()->getInteger("line");
}

json::Array strings(ArrayRef<std::string> texts) {
  return json::Array(llvm::map_range(texts, utf8));
}

json::Object describe(StringRef method, const inference::Proposal &proposal) {
  json::Array tensors, keys;
  for (const inference::ProposedTensor &tensor : proposal.tensors)
    tensors.push_back(json::Object{
        {"name", utf8(tensor.path)}, {"type", tensor.type}, {"guesses", strings(tensor.guesses)}});
  for (const auto &[dictionary, read] : proposal.keys)
    for (const auto &[key, isNeeded] : read)
      keys.push_back(
          json::Object{{"dictionary", utf8(dictionary)}, {"key", utf8(key)}, {"needed", isNeeded}});
  return json::Object{{"method", utf8(method)},
                      {"found", proposal.isFound},
                      {"inputs", strings(proposal.inputs)},
                      {"tensors", std::move(tensors)},
                      {"conditions", strings(proposal.conditions)},
                      {"keys", std::move(keys)}};
}

/// The float that most of the weights have.
DType usualDTypeOf(ModuleOp module) {
  std::map<DType, int64_t> counts{{QUENCH_F32, 1}};
  for (ts::StorageOp storage : module.getOps<ts::StorageOp>())
    if (Type element = storage.getElements().getElementType(); isa<FloatType>(element))
      counts[dtypeOf(element)] += storage.getElements().getNumElements();
  return llvm::max_element(counts, llvm::less_second())->first;
}

class Judge {
public:
  explicit Judge(Compilation &job) : job(job) {}

  /// Gives types to the job's methods that have none.
  void propose(ImportedModel &read, evaluation::Library &library) {
    ModuleOp module = *read.module;
    evaluation::markTables(module);
    evaluation::Model model(module);
    if (job.methods.empty() && llvm::errorToBool(findMethod(model, "forward").takeError()))
      for (const evaluation::Method &method : entryPointsOf(model))
        job.methods.push_back({method.name});
    if (job.methods.empty())
      job.methods.push_back({"forward"});
    if (read.cutOff || !read.gaps.empty())
      return;

    int64_t budget = kMaxSteps;
    for (auto [index, request] : llvm::enumerate(job.methods)) {
      auto method = llvm::expectedToOptional(findMethod(model, request.name));
      // The other formats have their sizes too.
      if (!method || !request.inputs.empty() ||
          (read.kind != ImportedModel::TorchScript &&
           llvm::expectedToOptional(resolveSignature(model, request, true))))
        continue;
      showProgress("seeking types for " + request.name);
      int64_t share = budget / static_cast<int64_t>(job.methods.size() - index), left = share;
      inference::Proposal proposal =
          inference::proposeTypes(model, library, *method, usualDTypeOf(module), left);
      budget -= share - left;
      note(request, proposal);
    }
    showProgress("");
    if (!isFound)
      for (const Remark &call : unsupportedCalls(module, library)) {
        Diagnostic diagnostic(call.location, DiagnosticSeverity::Error);
        diagnostic << call.message;
        diagnostic.attachNote() << "the method may not reach this line";
        unsupported.push_back(obstacleOf(diagnostic));
      }
  }

  /// Runs the compiler as far as it can refuse anything.
  json::Object conclude(ArrayRef<std::string> options) {
    json::Array obstacles;
    job.onlyReport = [&](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
        obstacles.push_back(obstacleOf(diagnostic));
    };
    bool isTested = isRefused || hasGivenTypes || (!hasGivenUp && cost <= kMaxCostToConfirm);
    bool compiles = isTested && job.run() == 0;
    StringRef status = compiles   ? "compiles"
                       : !isFound ? "unknown"
                       : isTested ? "refused"
                                  : "likely";
    if (status == "unknown")
      for (json::Value &call : unsupported)
        if (llvm::none_of(obstacles, [&](json::Value &known) { return isSame(known, call); }))
          obstacles.push_back(std::move(call));
    return json::Object{{"status", status},
                        {"obstacles", std::move(obstacles)},
                        {"proposals", std::move(proposals)},
                        {"command", utf8(command(options))}};
  }

private:
  void note(MethodRequest &request, const inference::Proposal &proposal) {
    request.inputs = proposal.inputs;
    isFound &= proposal.isFound;
    isRefused |= proposal.isRefused;
    hasGivenUp |= proposal.isCutShort;
    cost += proposal.cost;
    if (!proposal.inputs.empty() || !proposal.keys.empty())
      proposals.push_back(describe(request.name, proposal));
  }

  std::string command(ArrayRef<std::string> options) const {
    std::string text = "quench compile " + shellWord(job.model) + " -o model." +
                       (job.target.kind == Target::Wasm ? "wasm" : "so");
    for (const std::string &word : options)
      text += " " + shellWord(word);
    for (const MethodRequest &method : job.methods) {
      if (method.name != "forward" || job.methods.size() > 1)
        text += " --method " + shellWord(method.name);
      for (const std::string &type : method.inputs)
        text += " --input " + shellWord(type);
    }
    return text;
  }

  Compilation &job;
  const bool hasGivenTypes =
      llvm::any_of(job.methods, [](const MethodRequest &each) { return !each.inputs.empty(); });
  json::Array proposals, unsupported;
  bool isFound = true, isRefused = false, hasGivenUp = false;
  int64_t cost = 0;
};

} // namespace

std::optional<json::Object> summarizeWithVerdict(Compilation job, ArrayRef<std::string> options) {
  Judge judge(job);
  std::optional<json::Object> summary =
      summarize(job, [&](ImportedModel &read, evaluation::Library &library) {
        judge.propose(read, library);
      });
  if (summary)
    (*summary)["verdict"] = judge.conclude(options);
  return summary;
}

} // namespace quench
