// Builds the code of a ts function, for the readers of graphs that are not TorchScript's own.
#pragma once

#include "lib/Import/Builder/ModuleBuilder.h"
#include "lib/Support/InputType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "llvm/ADT/StringSet.h"

namespace quench {

class FunctionBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Values = llvm::SmallVector<mlir::Value>;

  explicit FunctionBuilder(ModuleBuilder &declarations)
      : ImplicitLocOpBuilder(declarations.getUnknownLoc(), declarations.getContext()),
        declarations(declarations) {}

  /// Goes on inside a new function, which has no parameters yet.
  void startFunction(llvm::StringRef name);
  /// Without an `input`, the user has to give the type.
  mlir::Value addParameter(llvm::StringRef name, mlir::Type type,
                           const std::optional<InputType> &input = std::nullopt,
                           mlir::Attribute fallback = nullptr);
  /// A dynamic size of a parameter. It has no name once a function has as many as it may.
  InputType::Size namedSize(llvm::StringRef name);
  void finishFunction(mlir::Value result);

  mlir::Type tensorType() { return ts::TensorType::get(context); }
  mlir::Type numberType() { return ts::NumberType::get(context); }
  mlir::Type listOf(mlir::Type element) { return ts::ListType::get(context, element); }
  mlir::Type optionalOf(mlir::Type type) { return unionOf(type, getNoneType()); }
  mlir::Type unionOf(mlir::Type a, mlir::Type b);

  mlir::Value constant(mlir::Attribute value, mlir::Type type);
  mlir::Value none() { return constant(getUnitAttr(), getNoneType()); }
  mlir::Value boolean(bool value) { return constant(getBoolAttr(value), getI1Type()); }
  mlir::Value integer(int64_t value) { return constant(getI64IntegerAttr(value), getI64Type()); }
  mlir::Value real(double value) { return constant(getF64FloatAttr(value), getF64Type()); }
  mlir::Value text(llvm::StringRef value);
  mlir::Value integers(llvm::ArrayRef<int64_t> values);
  /// ONNX keeps sizes and axes in tensors, so the evaluator is told the elements of a small one.
  mlir::Value tensorWithNumbers(const Weight &weight);

  mlir::Value list(mlir::Type element, mlir::ValueRange items);
  mlir::Value tuple(mlir::ValueRange items);
  void append(mlir::Value list, mlir::Value item);
  /// Of a tuple or a list.
  Values unpack(mlir::Value sequence, size_t count);

  /// The keywords name the last arguments.
  Values call(llvm::StringRef name, mlir::TypeRange results, mlir::ValueRange arguments,
              llvm::ArrayRef<std::string> keywords = {});
  /// A call that the user never wrote.
  mlir::Value implied(llvm::StringRef name, mlir::Type result, mlir::ValueRange arguments);

  /// Both sides must give as many values.
  Values branch(mlir::Value condition, llvm::function_ref<Values()> whenTrue,
                llvm::function_ref<Values()> whenFalse);
  /// The body gives whether to go on, and then as many values as it has been given.
  Values loop(mlir::Value limit, mlir::Value condition, mlir::ValueRange initial,
              llvm::function_ref<Values(mlir::Value index, mlir::ValueRange carried)> body);
  /// The same, with `collected` more tensors from each round. A list of each ends the results.
  Values scan(mlir::Value limit, mlir::Value condition, mlir::ValueRange initial, size_t collected,
              llvm::function_ref<Values(mlir::Value index, mlir::ValueRange carried)> body);

private:
  Values fill(mlir::Region &region, mlir::TypeRange arguments,
              llvm::function_ref<Values(mlir::ValueRange)> body);

  ModuleBuilder &declarations;
  mlir::func::FuncOp function;
  llvm::SmallVector<mlir::DictionaryAttr> parameters;
  llvm::StringSet<> sizeNames;
};

/// Counts row by row. Gives null for a dtype that sizes and numbers never have.
mlir::Attribute elementOf(mlir::Builder &builder, const Weight &weight, int64_t index);

} // namespace quench
