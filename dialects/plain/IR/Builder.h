// Builds arithmetic on sizes, and tensors as values. What is constant is folded on the way.
#pragma once

#include "dialects/plain/IR/Plain.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::plain {

using Values = llvm::SmallVector<mlir::Value>;

class PlainBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using ValueRange = mlir::ValueRange;
  using Type = mlir::Type;
  using Predicate = mlir::arith::CmpIPredicate;
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value integer(int64_t value) { return create<mlir::arith::ConstantIntOp>(value, 64); }
  Value truth(bool value) { return create<mlir::arith::ConstantIntOp>(value, 1); }
  Value add(Value a, Value b) { return createOrFold<mlir::arith::AddIOp>(a, b); }
  Value sub(Value a, Value b) { return createOrFold<mlir::arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return createOrFold<mlir::arith::MulIOp>(a, b); }
  Value max(Value a, Value b) { return createOrFold<mlir::arith::MaxSIOp>(a, b); }
  Value both(Value a, Value b) { return createOrFold<mlir::arith::AndIOp>(a, b); }
  Value either(Value a, Value b) { return createOrFold<mlir::arith::OrIOp>(a, b); }
  Value negated(Value a) { return createOrFold<mlir::arith::XOrIOp>(a, truth(true)); }
  Value compare(Predicate predicate, Value a, Value b) {
    return createOrFold<mlir::arith::CmpIOp>(predicate, a, b);
  }
  Value is(Value a, int64_t b) { return compare(Predicate::eq, a, integer(b)); }
  Value select(Value condition, Value a, Value b) {
    return createOrFold<mlir::arith::SelectOp>(condition, a, b);
  }
  Value product(ValueRange factors);
  /// A number that is zero, or a tensor of zeros that is as small as its type allows.
  Value placeholder(Type type);
  void require(Value condition, const llvm::Twine &message);

  Value size(Value tensor, int64_t dimension);
  Values sizes(Value tensor);

  /// For an operation whose builder takes the result's type first and its dynamic sizes last.
  template <typename Op, typename... Operands>
  Value sized(Type element, ValueRange all, Operands... operands) {
    auto [type, dynamic] = shaped(element, all);
    return create<Op>(type, operands..., dynamic);
  }
  Value fill(Value number, ValueRange sizes) {
    return sized<nd::FillOp>(number.getType(), sizes, number);
  }
  Value iota(Value count) { return sized<nd::IotaOp>(getI64Type(), count); }
  Value map(nd::Function function, ValueRange inputs, Type element = {});
  Value load(Value tensor, ValueRange indices);
  /// Of all elements.
  Value reduce(nd::Reduction reduction, Value tensor);
  Value vector(ValueRange numbers, Type element);
  Value concat(ValueRange tensors, int64_t dimension);
  Value reshape(Value tensor, ValueRange sizes);
  Value flatten(Value tensor) { return reshape(tensor, product(sizes(tensor))); }
  Value withType(Value tensor, Type type);
  Value slice(Value tensor, int64_t dimension, Value start, Value count);
  Value take(Value tensor, Value indices, int64_t dimension);
  /// `dimensions` has the result's dimension for each of the tensor's. The others repeat it.
  Value spread(Value tensor, llvm::ArrayRef<unsigned> dimensions, ValueRange sizes);
  /// Each element's position in a row-major tensor of these sizes. There is at least one index.
  Value offsets(ValueRange indices, ValueRange sizes);
  /// As nd.scatter, but gives a changed copy.
  Value scatter(Value target, ValueRange indices, Value source,
                std::optional<nd::Reduction> reduction);

  /// The type, which is static where a size is constant, and the other sizes.
  std::pair<nd::TensorType, Values> shaped(Type element, ValueRange all);
};

} // namespace quench::plain
