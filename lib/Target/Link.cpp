#include "lib/Target/Link.h"

#include "dialects/rt/Rt.h"
#include "lib/Support/Files.h"
#include "lib/Support/Progress.h"
#include "lib/Support/Resources.h"
#include "lib/Target/WeightsObject.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(wasm)

using namespace llvm;

namespace quench {

static std::string runtimeFor(const CodeOptions &options) {
  constexpr StringLiteral byArchitecture[] = {"x86_64", "aarch64", "wasm32"};
  StringRef name = options.sanitize                      ? "sanitized"
                   : options.target.kind == Target::Cuda ? "cuda"
                   : options.target.kind == Target::CudaEmulated
                       ? "cuda-emulated"
                       : byArchitecture[options.target.architecture()].data();
  return resourcePath(("runtime-" + name + ".o").str());
}

ArrayRef<mlir::Attribute> weightsOf(mlir::ModuleOp module) {
  return module->getAttrOfType<mlir::ArrayAttr>(rt::kWeightsAttribute).getValue();
}

Link::~Link() {
  if (!folder.empty())
    (void)sys::fs::remove_directories(folder);
}

std::string Link::part(StringRef name) const {
  std::string file = (folder + "/" + name).str();
  sys::RemoveFileOnSignal(file);
  return file;
}

Error Link::addWeights(ArrayRef<mlir::Attribute> weights, StringRef file) const {
  return writeFile(file, [&](raw_ostream &stream) {
    writeWeightsObject(weights, options.target.architecture(), stream);
    return Error::success();
  });
}

Error Link::addModel(mlir::ModuleOp module) {
  if (std::error_code problem = sys::fs::createUniqueDirectory("quench", folder)) {
    folder.clear();
    return createStringError("cannot make a temporary folder: " + problem.message());
  }
  Expected<std::vector<SmallString<0>>> objects = generateObjects(module, options);
  if (!objects)
    return objects.takeError();
  showProgress("linking");
  inputs.push_back(runtimeFor(options));
  for (auto [number, object] : enumerate(*objects))
    if (Error error =
            writeFile(inputs.emplace_back(part("code" + std::to_string(number) + ".o")), object))
      return error;
  if (options.target.kind == Target::Wasm)
    return Error::success();
  return addWeights(weightsOf(module), inputs.emplace_back(part("weights.o")));
}

Error Link::addNeed(StringRef library) {
  std::string nothing = part("empty.o");
  if (Error error = addWeights({}, nothing))
    return error;
  return runLld(
      {"-shared", nothing, "-soname", library.str(), "-o", inputs.emplace_back(part(library))});
}

Error Link::run(std::vector<std::string> flags, StringRef output) const {
  append_range(flags, inputs);
  append_values(flags, "--gc-sections", "-o", output.str());
  return runLld(flags);
}

Error Link::runLld(const std::vector<std::string> &arguments) const {
  SmallVector<const char *> all{options.target.kind == Target::Wasm ? "wasm-ld" : "ld.lld"};
  for (const std::string &argument : arguments)
    all.push_back(argument.c_str());
  std::string log;
  raw_string_ostream stream(log);
  if (lld::lldMain(all, stream, stream,
                   {{lld::Gnu, &lld::elf::link}, {lld::Wasm, &lld::wasm::link}})
          .retCode != 0)
    return createStringError("linking failed: " + StringRef(log).trim());
  return Error::success();
}

} // namespace quench
