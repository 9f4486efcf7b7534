// Builds the parts that kernels share on every target: index arithmetic, loops and addresses.
#pragma once

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::kernel {

using Values = llvm::SmallVector<mlir::Value>;

/// A strided memref, as arithmetic on the offsets of a flat one.
struct Buffer {
  mlir::Value flat, offset;
  Values sizes, strides;
};

/// Arithmetic folds as it is built, and takes indices that are not negative.
class IndexCode {
public:
  explicit IndexCode(mlir::ImplicitLocOpBuilder &builder) : b(builder) {}

  mlir::Value index(int64_t number);
  mlir::Value add(mlir::Value x, mlir::Value y);
  mlir::Value subtract(mlir::Value x, mlir::Value y);
  mlir::Value multiply(mlir::Value x, mlir::Value y);
  mlir::Value min(mlir::Value x, mlir::Value y);
  mlir::Value max(mlir::Value x, mlir::Value y);
  mlir::Value divide(mlir::Value x, mlir::Value y);
  mlir::Value divideUp(mlir::Value x, mlir::Value y);
  /// x * part / parts, where the product may need 64 bits.
  mlir::Value portion(mlir::Value x, mlir::Value part, mlir::Value parts);
  mlir::Value remainder(mlir::Value x, mlir::Value y);
  mlir::Value isEqual(mlir::Value x, int64_t number);
  mlir::Value isLess(mlir::Value x, mlir::Value y);
  mlir::Value both(mlir::Value x, mlir::Value y);
  mlir::Value select(mlir::Value condition, mlir::Value x, mlir::Value y);
  mlir::Value product(mlir::ValueRange factors);
  /// The row-major indices of `position` among these sizes.
  Values delinearize(mlir::Value position, mlir::ValueRange sizes);
  /// The indices of the next position, which needs no division.
  Values successor(mlir::ValueRange indices, mlir::ValueRange sizes);

  using Body = llvm::function_ref<Values(mlir::Value, mlir::ValueRange)>;
  Values loop(mlir::Value begin, mlir::Value end, mlir::Value step, mlir::ValueRange carried,
              Body body);
  Values loop(mlir::Value begin, mlir::Value end, int64_t step, mlir::ValueRange carried,
              Body body);
  void loop(mlir::Value begin, mlir::Value end, mlir::Value step,
            llvm::function_ref<void(mlir::Value)> body);
  void loop(mlir::Value begin, mlir::Value end, llvm::function_ref<void(mlir::Value)> body);
  /// Nested loops from zero, whose indices are appended to `outer`.
  Values nest(mlir::ValueRange sizes, const Values &outer, mlir::ValueRange carried,
              llvm::function_ref<Values(const Values &, mlir::ValueRange)> body);
  Values choose(mlir::Value condition, llvm::function_ref<Values()> then,
                llvm::function_ref<Values()> otherwise);
  void branch(mlir::Value condition, llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise);
  void when(mlir::Value condition, llvm::function_ref<void()> then);

  Buffer bufferOf(mlir::Value memref);
  mlir::Value address(const Buffer &buffer, mlir::ValueRange indices);

  /// Copies a block's operations up to the last of the wanted values, or all if none is wanted.
  /// `argument` supplies the block's arguments, and `indices` the loop counters.
  Values inlined(mlir::Block &block, mlir::ValueRange wanted,
                 llvm::function_ref<mlir::Value(unsigned)> argument, mlir::ValueRange indices = {});
  /// Runs the whole body of `op` at one point.
  void runAt(mlir::linalg::GenericOp op, mlir::ValueRange indices);

  mlir::ImplicitLocOpBuilder &b;
};

} // namespace quench::kernel
