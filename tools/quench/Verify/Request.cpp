#include "tools/quench/Verify/Request.h"

#include "lib/Formats/FileFormat.h"
#include "tools/quench/ArgumentTypes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace quench {

static bool isArchive(const std::string &path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  return file && is_contained({FileFormat::TorchScript, FileFormat::TorchExport},
                              identifyFormat((*file)->getBuffer()));
}

Request::Request(CommandLine &arguments) : steps{{"forward"}} {
  std::vector<std::vector<std::string>> types(1); // Of each step.
  bool isFirstNamed = false;
  while (!arguments.empty()) {
    if (auto name = arguments.option("--method")) {
      // Arguments may come before the name of the first method, but types there are forward's.
      if (std::exchange(isFirstNamed, true) || !types[0].empty()) {
        steps.emplace_back();
        types.emplace_back();
      }
      steps.back().method = *name;
    } else if (auto type = arguments.option("--input")) {
      types.back().push_back(*type);
    } else if (auto number = arguments.option("--tolerance")) {
      if (StringRef(*number).getAsDouble(tolerance.limit.emplace()) || !(*tolerance.limit >= 0))
        arguments.reject("--tolerance takes a number such as 1e-3");
    } else if (!job.takeOption(arguments)) {
      std::string word = arguments.positional();
      // The model may be an ONNX file too, and may follow the file that was made of it.
      if (StringRef(job.model).ends_with(".onnx") && onnxFile.empty() && isArchive(word))
        onnxFile = std::exchange(job.model, word);
      else if (job.model.empty())
        job.model = word;
      else
        (StringRef(word).ends_with(".onnx") && onnxFile.empty()
             ? onnxFile
             : steps.back().literals.emplace_back()) = word;
    }
  }
  for (auto [step, given] : zip_equal(steps, types)) {
    auto known = find_if(job.methods, [&](auto &method) { return method.name == step.method; });
    if (known == job.methods.end())
      job.methods.push_back({step.method, given});
    else if (known->inputs.empty())
      known->inputs = given;
    else if (!given.empty() && given != known->inputs)
      arguments.reject("method '" + step.method + "' is given two lists of types");
  }
  if (!onnxFile.empty() && !job.targetName.empty() && !job.isOnnx())
    arguments.reject("an ONNX file takes no other --target");
  if (!onnxFile.empty())
    job.targetName = "onnx";
  job.check(arguments);
  if (job.target.kind == Target::Wasm)
    arguments.reject("verify cannot run WebAssembly; compare from Python, with target=\"wasm\"");
  tolerance.isRounded = job.rounding.toBf16 || job.rounding.quantizedBits;
}

Error Request::inferTypes() {
  for (MethodRequest &method : job.methods) {
    std::vector<std::vector<std::string>> members;
    for (const Step &step : steps) {
      if (step.method != method.name)
        continue;
      std::vector<std::string> types = method.inputs;
      if (Error error = addTypesOfLiterals(types, step.literals))
        return error;
      members.resize(std::max(members.size(), types.size()));
      for (auto [known, type] : zip(members, types))
        if (!is_contained(known, type))
          known.push_back(type);
    }
    method.inputs.clear();
    for (const std::vector<std::string> &known : members)
      method.inputs.push_back(known.size() == 1 ? known[0] : "Union[" + join(known, ",") + "]");
  }
  return Error::success();
}

bool Request::hasLiterals() const {
  return any_of(steps, [](const Step &step) { return !step.literals.empty(); });
}

} // namespace quench
