// Links a model's code, its weights and the runtime, with LLD in process.
#pragma once

#include "lib/Target/CodeGen.h"

namespace quench {

/// Its parts lie in a temporary folder, which goes with it.
class Link {
public:
  explicit Link(const CodeOptions &options) : options(options) {}
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;
  ~Link();

  /// Generates the objects. WebAssembly's weights are not among them.
  llvm::Error addModel(mlir::ModuleOp module);
  /// Makes the output need the system's library of this name, which need not be at hand.
  llvm::Error addNeed(llvm::StringRef library);

  /// A path for another part.
  std::string part(llvm::StringRef name) const;
  llvm::Error run(std::vector<std::string> flags, llvm::StringRef output) const;

private:
  llvm::Error addWeights(llvm::ArrayRef<mlir::Attribute> weights, llvm::StringRef file) const;
  llvm::Error runLld(const std::vector<std::string> &arguments) const;

  const CodeOptions &options;
  llvm::SmallString<128> folder;
  std::vector<std::string> inputs;
};

llvm::ArrayRef<mlir::Attribute> weightsOf(mlir::ModuleOp module);

} // namespace quench
