// Finds the methods of a model and of its submodules, by paths such as `encoder.forward`.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "llvm/Support/Error.h"

namespace quench::evaluation {

struct Method {
  std::string name; ///< The whole path.
  mlir::func::FuncOp function;
  ts::GlobalOp self; ///< What the path led to when the model was saved; null for a plain function.

  /// The submodule's path with a dot behind it, or nothing for the outermost module.
  llvm::StringRef prefix() const {
    return llvm::StringRef(name).take_front(self ? name.rfind('.') + 1 : 0);
  }
  /// Whether it is the `forward` of a module that has hooks.
  bool hasHooks(const Model &model) const;
  bool isPublic() const { return !llvm::StringRef(name).substr(prefix().size()).starts_with("_"); }
};

/// The error says which methods there are.
llvm::Expected<Method> findMethod(const Model &model, llvm::StringRef name);

/// Those of the module under this prefix, without its hooks.
std::vector<Method> methodsOf(const Model &model, llvm::StringRef prefix);

/// The public ones. Below a module that has no `forward`, also those of its submodules.
std::vector<Method> entryPointsOf(const Model &model, llvm::StringRef prefix = "");

} // namespace quench::evaluation
