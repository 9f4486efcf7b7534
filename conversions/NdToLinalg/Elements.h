// Scalar code for nd's elementwise functions, reductions and casts.
#pragma once

#include "dialects/nd/IR/Nd.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::lowering {

/// An element is stored in one type and worked on in another: integers lose their sign, and the
/// 16-bit floats are worked on as f32 values that they can hold exactly. A complex number is one
/// integer that holds the bits of both parts, so that it vectorises like any other element.
class Elements {
public:
  /// Upstream storage keeps MLIR's types. The others keep bools in i8 and 16-bit floats in i16.
  /// LLVM converts f16 where the target has instructions for it, and bf16 on a GPU. Elsewhere it
  /// would call a library for each element, so integer arithmetic does it.
  enum Storage { Portable, WithHalves, OnGpu, Upstream };

  Elements(mlir::ImplicitLocOpBuilder &builder, Storage storage) : b(builder), storage(storage) {}

  mlir::Type storedType(mlir::Type element) const;
  mlir::Value decode(mlir::Value stored, mlir::Type element);
  mlir::Value encode(mlir::Value value, mlir::Type element);

  mlir::Value convert(mlir::Value value, mlir::Type from, mlir::Type to);
  /// `input` is the element type of the last operand.
  mlir::Value apply(nd::Function function, mlir::ValueRange operands, mlir::Type input,
                    mlir::Type result);

  /// These two work on stored values, which for the types that can be reduced is no different.
  mlir::TypedAttr neutral(nd::Reduction reduction, mlir::Type element);
  mlir::Value combine(nd::Reduction reduction, mlir::Value sum, mlir::Value next,
                      mlir::Type element);

private:
  mlir::Value whole(mlir::Type type, int64_t number);
  mlir::Value real(mlir::Type type, double number);
  mlir::Value rounded(mlir::Value value, mlir::Type element);
  mlir::Value applyToReals(nd::Function function, mlir::Value x, mlir::Value y);
  mlir::Value applyToWholes(nd::Function function, mlir::Value x, mlir::Value y, bool isSigned);
  mlir::Value resize(mlir::Value value, mlir::Type type, bool isSigned);
  mlir::Value part(mlir::Value value, mlir::Type element, bool imaginary);
  mlir::Value fromParts(mlir::Value x, mlir::Value y);
  mlir::Value convertComplex(mlir::Value value, mlir::Type from, mlir::Type to);
  mlir::Value decodeHalf(mlir::Value bits);
  mlir::Value encodeHalf(mlir::Value value);
  mlir::Value encodeBFloat(mlir::Value value);

  mlir::ImplicitLocOpBuilder &b;
  Storage storage;
};

} // namespace quench::lowering
