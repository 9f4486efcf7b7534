// Checks the decorators of the operator library, and records them as attributes.
#pragma once

#include "lib/OperatorCompiler/LibraryFiles.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace quench::python {

/// The operator that `tanh`, `tanh__anything` and `aten__tanh` are meant for.
std::string stemOf(StringRef function);

class Decorators {
public:
  /// Throws for a wrong use, and where the library lacks what the compiler asks of it.
  Decorators(mlir::MLIRContext *context, const LibraryFiles &files);

  /// Whether a role makes the compiler call the function.
  bool isCalled(StringRef symbol) const { return called.contains(symbol); }
  bool isVariant(StringRef symbol) const { return originals.contains(symbol); }
  /// The operator that `@without_schema` names, if any.
  StringRef operatorWithoutSchema(StringRef symbol) const { return withoutSchema.lookup(symbol); }

  /// `definesOperator` takes a symbol. Throws for a tag on any other function, and for a variant
  /// whose parameters are not those of its original.
  void store(mlir::ModuleOp module, llvm::function_ref<bool(StringRef)> definesOperator);

private:
  struct Use;

  void addRole(const Use &use);
  void addImplicit(const Use &use);
  void addTag(const Use &use);
  void addOnce(mlir::NamedAttrList &table, StringRef key, mlir::Attribute value, const Use &use,
               const llvm::Twine &what);
  void checkImplicits() const;
  void checkGradientRules(const LibraryFiles &files) const;

  mlir::Builder builder;
  mlir::NamedAttrList implicits, gradientRules;
  std::map<std::string, mlir::NamedAttrList> variants, tags; ///< By symbol, and by operator.
  llvm::StringMap<std::string> originals;                    ///< By the variant's symbol.
  llvm::StringMap<StringRef> withoutSchema;
  llvm::StringSet<> called;
  std::vector<std::string> tagged;
};

} // namespace quench::python
