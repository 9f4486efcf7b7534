// The functions, classes and saved values that evaluation reads: a model and the operator library.
#pragma once

#include "dialects/kernel/IR/Target.h"
#include "dialects/ts/Definitions.h"
#include "dialects/ts/Implicits.h"
#include "dialects/ts/Ts.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir {
class BytecodeReader;
} // namespace mlir

namespace quench::evaluation {

/// Whether the function comes from `--ops`.
inline bool isUsers(mlir::func::FuncOp function) {
  return function.getName().starts_with(ts::kUsersPrefix);
}

/// The compiled operator library. A function's body is read from the file on its first use.
class Library {
public:
  /// Gives null after a diagnostic.
  static std::unique_ptr<Library> open(mlir::MLIRContext *context, llvm::StringRef path);
  ~Library();

  mlir::func::FuncOp function(mlir::FlatSymbolRefAttr symbol);
  ts::Definition definitionOf(llvm::StringRef schema);
  mlir::func::FuncOp implicit(ts::Implicit function);

  // These give null if the library has none.

  /// For the rule of an `nd.declared`.
  mlir::func::FuncOp gradientRule(llvm::StringRef rule);
  mlir::func::FuncOp variantOf(mlir::func::FuncOp original, llvm::StringRef key);
  /// The arguments of a tag, on an operator such as "add".
  mlir::ArrayAttr tag(llvm::StringRef name, llvm::StringRef tag) const;

private:
  struct File;
  explicit Library(std::unique_ptr<File> file);

  mlir::func::FuncOp entryOf(mlir::Operation *owner, llvm::StringRef table, llvm::StringRef key);

  std::unique_ptr<File> file;
};

/// Numbers a model's classes and saved objects, as the `detail` of run-time values does.
class Model {
public:
  explicit Model(mlir::ModuleOp module);

  template <typename Op>
  Op lookUp(llvm::StringRef name) const {
    return symbols.lookup<Op>(name);
  }
  /// In the order of their numbers.
  llvm::ArrayRef<mlir::Operation *> declarations() const { return numbered; }
  int32_t numberOf(mlir::Operation *declaration) const { return numbers.at(declaration); }
  ts::GlobalOp global(int32_t number) const { return mlir::cast<ts::GlobalOp>(numbered[number]); }
  ts::ClassOp classAt(int32_t number) const { return mlir::cast<ts::ClassOp>(numbered[number]); }
  ts::ClassOp classOf(mlir::Type object) const {
    return lookUp<ts::ClassOp>(mlir::cast<ts::ObjectType>(object).getName());
  }

  void walk(llvm::function_ref<void(mlir::Operation *)> visit) const { module->walk(visit); }
  bool has(llvm::StringRef attribute) const { return module->hasAttr(attribute); }
  mlir::DictionaryAttr attributes() const { return module->getAttrDictionary(); }
  /// "linalg" or "onnx", and empty for a library.
  llvm::StringRef exit() const;
  bool isForGpu() const { return kernel::isForGpu(module); }

  /// Among the functions of `--ops`.
  ts::Definition definitionOf(llvm::StringRef schema) const {
    return ts::findDefinition(module, schema);
  }

  /// The object that is `self`; null in a module of plain functions.
  ts::GlobalOp root() const;
  /// The methods of `self`, or the plain functions.
  llvm::SmallVector<std::pair<llvm::StringRef, mlir::func::FuncOp>> methods() const;

private:
  mlir::ModuleOp module;
  mlir::SymbolTable symbols;
  std::vector<mlir::Operation *> numbered;
  llvm::DenseMap<mlir::Operation *, int32_t> numbers;
};

} // namespace quench::evaluation
