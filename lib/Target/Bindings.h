// Spells a model's methods for other languages. Whatever the model calls a method or an argument
// stays text there: it is quoted, or reduced to letters, digits and underscores.
#pragma once

#include "lib/Support/InputType.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

namespace quench {

struct MethodSignature {
  struct Parameter {
    std::string name;
    std::string identifier; ///< Unique within the method, and no keyword.
    InputType type;
    bool hasDefault;
  };
  std::string name;
  std::vector<Parameter> parameters;
};
std::vector<MethodSignature> signaturesOf(mlir::ModuleOp module);

std::string identifierFor(llvm::StringRef text);

/// Declares NAME_api, and defines NAME_METHOD for each method.
llvm::Expected<std::string> cHeader(mlir::ModuleOp module, llvm::StringRef name);

/// The interface `Methods`, which loader.d.mts leaves to the model.
std::string typeScriptMethods(mlir::ModuleOp module, bool int32);
/// The type as the loader reads it, which needs to know what a JavaScript value should become.
llvm::json::Value formOf(const InputType &type);

} // namespace quench
