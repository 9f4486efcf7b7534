// Links a model's code and the runtime, with LLD in process.
#pragma once

#include "lib/Support/Files.h"
#include "lib/Target/CodeGen.h"

namespace quench {

class Link {
public:
  explicit Link(const CodeOptions &options) : options(options) {}

  /// Generates the objects, in which the weights have only a placeholder.
  llvm::Error addModel(mlir::ModuleOp module);
  llvm::Error addScript(llvm::StringRef text);
  /// Makes the output need the system's library of this name, which need not be at hand.
  llvm::Error addNeed(llvm::StringRef library);

  llvm::Error run(std::vector<std::string> flags, llvm::raw_ostream &output) const;

private:
  llvm::Error addPart(Writer write);
  llvm::Error addWeights(uint64_t bytes);

  const CodeOptions &options;
  std::vector<std::string> inputs;
  std::vector<ScratchFile> parts;
};

} // namespace quench
