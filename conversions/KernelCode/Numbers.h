// Writes formulas over MLIR's scalars and vectors with C++'s operators.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/TypeUtilities.h"

namespace quench::kernel {

/// A float, an integer or a bool in each lane.
struct Number {
  mlir::ImplicitLocOpBuilder *b;
  mlir::Value value;

  mlir::Type element() const { return mlir::getElementTypeOrSelf(value); }
  unsigned width() const { return element().getIntOrFloatBitWidth(); }

  template <typename Op, typename... Operands>
  Number make(Operands... operands) const {
    return {b, b->create<Op>(operands...)};
  }
  template <typename Op>
  Number as(mlir::Type element) const {
    auto lanes = mlir::dyn_cast<mlir::VectorType>(value.getType());
    return make<Op>(lanes ? lanes.clone(element) : element, value);
  }

  /// A number of the same type as this one.
  Number like(Number other) const { return other; }
  template <typename T>
  Number like(T constant) const {
    mlir::TypedAttr attribute;
    if (element().isFloat())
      attribute = b->getFloatAttr(element(), static_cast<double>(constant));
    else
      attribute = b->getIntegerAttr(element(), static_cast<int64_t>(constant));
    if (auto lanes = mlir::dyn_cast<mlir::VectorType>(value.getType()))
      attribute = mlir::SplatElementsAttr::get(lanes, attribute);
    return make<mlir::arith::ConstantOp>(attribute);
  }

  template <typename ForFloats, typename ForIntegers>
  Number apply(auto other) const {
    mlir::Value y = like(other).value;
    return element().isFloat() ? make<ForFloats>(value, y) : make<ForIntegers>(value, y);
  }
  Number operator+(auto y) const { return apply<mlir::arith::AddFOp, mlir::arith::AddIOp>(y); }
  Number operator-(auto y) const { return apply<mlir::arith::SubFOp, mlir::arith::SubIOp>(y); }
  Number operator*(auto y) const { return make<mlir::arith::MulFOp>(value, like(y).value); }
  Number operator/(auto y) const { return make<mlir::arith::DivFOp>(value, like(y).value); }
  Number operator&(auto y) const { return make<mlir::arith::AndIOp>(value, like(y).value); }
  Number operator|(auto y) const { return make<mlir::arith::OrIOp>(value, like(y).value); }
  Number operator<<(auto y) const { return make<mlir::arith::ShLIOp>(value, like(y).value); }
  Number operator>>(auto y) const { return make<mlir::arith::ShRSIOp>(value, like(y).value); }
  Number operator-() const { return make<mlir::arith::NegFOp>(value); }

  Number compare(mlir::arith::CmpFPredicate forFloats, mlir::arith::CmpIPredicate forIntegers,
                 auto y) const {
    return element().isFloat() ? make<mlir::arith::CmpFOp>(forFloats, value, like(y).value)
                               : make<mlir::arith::CmpIOp>(forIntegers, value, like(y).value);
  }
  Number operator<(auto y) const {
    return compare(mlir::arith::CmpFPredicate::OLT, mlir::arith::CmpIPredicate::slt, y);
  }
  Number operator>(auto y) const {
    return compare(mlir::arith::CmpFPredicate::OGT, mlir::arith::CmpIPredicate::sgt, y);
  }
  Number is(auto y) const {
    return compare(mlir::arith::CmpFPredicate::OEQ, mlir::arith::CmpIPredicate::eq, y);
  }

  /// This number, except where the condition holds.
  Number unless(Number condition, auto other) const {
    return make<mlir::arith::SelectOp>(condition.value, like(other).value, value);
  }
  /// A NaN stays.
  Number clamped(double low, double high) const {
    Number raised = unless(*this < low, low);
    return raised.unless(raised > high, high);
  }

  /// Rounds once where the processor can.
  Number timesPlus(auto factor, auto term) const {
    if (!mlir::isa<mlir::VectorType>(value.getType()))
      return make<mlir::LLVM::FMulAddOp>(value, like(factor).value, like(term).value);
    return make<mlir::vector::FMAOp>(value, like(factor).value, like(term).value);
  }
  /// The coefficients start at the constant one.
  Number polynomial(llvm::ArrayRef<double> coefficients) const {
    Number sum = like(coefficients.back());
    for (double coefficient : llvm::reverse(coefficients.drop_back()))
      sum = timesPlus(sum, coefficient);
    return sum;
  }

  Number abs() const { return make<mlir::math::AbsFOp>(value); }
  Number withSignOf(Number other) const { return make<mlir::math::CopySignOp>(value, other.value); }
  Number bits() const { return as<mlir::arith::BitcastOp>(b->getIntegerType(width())); }
  Number fromBits() const {
    return as<mlir::arith::BitcastOp>(width() == 32 ? mlir::Type(b->getF32Type())
                                                    : b->getF64Type());
  }
  Number widened() const { return as<mlir::arith::ExtFOp>(b->getF64Type()); }
  Number narrowed() const { return as<mlir::arith::TruncFOp>(b->getF32Type()); }
};

} // namespace quench::kernel
