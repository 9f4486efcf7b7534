// Writes a model as WebAssembly. Two custom sections end the module: "quench" describes it in JSON,
// and "quench.weights" holds what the loader streams into memory while the engine compiles the
// rest.
#include "lib/Support/Files.h"
#include "lib/Support/Resources.h"
#include "lib/Target/Bindings.h"
#include "lib/Target/Link.h"
#include "lib/Target/Outputs.h"
#include "lib/Target/WeightsObject.h"
#include "quench/quench.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/LEB128.h"

using namespace llvm;

namespace quench {

/// Linear memory has 4 GB, and a call needs some of it.
constexpr uint64_t kMaxWeightBytes = uint64_t{3} << 30;

static void startSection(StringRef name, uint64_t bytes, raw_ostream &output) {
  output << '\0';
  encodeULEB128(1 + name.size() + bytes, output);
  output << static_cast<char>(name.size()) << name;
}

static std::string describe(mlir::ModuleOp module, bool int32, StringRef declarations) {
  json::Array methods;
  for (const MethodSignature &method : signaturesOf(module)) {
    json::Array parameters;
    for (const MethodSignature::Parameter &parameter : method.parameters)
      parameters.push_back(json::Object{{"name", json::fixUTF8(parameter.name)},
                                        {"type", json::fixUTF8(parameter.type.spell())},
                                        {"form", formOf(parameter.type)},
                                        {"default", parameter.hasDefault}});
    methods.push_back(
        json::Object{{"name", json::fixUTF8(method.name)}, {"parameters", std::move(parameters)}});
  }
  return formatv("{0}", json::Value(json::Object{{"format", QUENCH_FORMAT},
                                                 {"int32", int32},
                                                 {"methods", std::move(methods)},
                                                 {"declarations", declarations}}));
}

Error writeWasm(mlir::ModuleOp module, const CodeOptions &options, StringRef path) {
  uint64_t weightBytes = bytesOfWeights(weightsOf(module));
  if (weightBytes > kMaxWeightBytes)
    return createStringError("the weights take " + Twine(weightBytes >> 20) +
                             " MB, and WebAssembly has room for " + Twine(kMaxWeightBytes >> 20));
  std::string loader, types, code, own = typeScriptMethods(module, options.target.int32);
  std::string description = describe(module, options.target.int32, own);
  Link link(options);
  if (Error error = link.addModel(module))
    return error;
  raw_string_ostream linked(code);
  if (Error error =
          link.run({"--no-entry", "--strip-all", "--compress-relocations", "--stack-first", "-z",
                    "stack-size=1048576", "--max-memory=4294967296", "--export=quench_api",
                    "--export=quench_buffer", "--export=quench_attach", "--export=quench_scratch",
                    "--export=__heap_base", "--export-table"},
                   linked))
    return error;
  for (auto [file, text] :
       {std::pair{resourcePath("loader.mjs"), &loader}, {resourcePath("loader.d.mts"), &types}})
    if (Error error = readFile(file).moveInto(*text))
      return error;
  return writeWithCompanions(path, {{".mjs", loader}, {".d.mts", types + own}},
                             [&](raw_ostream &output) {
                               output << code;
                               startSection("quench", description.size(), output);
                               output << description;
                               startSection("quench.weights", weightBytes, output);
                               writeWeights(weightsOf(module), output);
                               return Error::success();
                             });
}

} // namespace quench
