// Builds the parts that all CPU kernels share: loops over one thread's work, and the body of a
// linalg.generic on a vector of points.
#pragma once

#include "conversions/KernelCode/IndexCode.h"

namespace quench::cpu {

using kernel::Buffer;
using kernel::Values;

/// A vector of points of a loop nest, which differ in one loop.
struct Points {
  Values indices; ///< Of the first point.
  size_t loop;
  mlir::Value mask;   ///< Null if all lanes count.
  int64_t copies = 1; ///< So many such vectors are neighbours along the loop before.
};

/// What a thread does of a stage: the fraction from `begin / total` to `end / total`.
struct Share {
  mlir::Value begin, end, total;
  /// About how many parts and threads share the stage. They are the same for all of them.
  mlir::Value parts, threads;
  /// For a stage that shares rows, which so many first loops count. If they run `together` with the
  /// other stages, the thread does these rows instead.
  struct {
    size_t loops = 0;
    mlir::Value together, begin, end;
  } rows;
};

class VectorCode : public kernel::IndexCode {
public:
  VectorCode(mlir::ImplicitLocOpBuilder &builder, const Share &own, int64_t lanes)
      : IndexCode(builder), lanes(lanes), own(own) {}

  /// This thread's range among `count` equal units of work. In a stage that shares rows, each row
  /// has `perRow` of them, or else one.
  std::pair<mlir::Value, mlir::Value> share(mlir::Value count, mlir::Value perRow = nullptr);

  /// Walks the loop after `outer`, of this size, from `begin` to `end` by whole vectors and one
  /// masked one. Each bound is a multiple of the lanes, or else the size. Without a size, they are
  /// any.
  Values strip(const Values &outer, mlir::Value size, mlir::Value begin, mlir::Value end,
               mlir::ValueRange carried,
               llvm::function_ref<Values(const Points &, mlir::ValueRange)> body);
  /// Walks this part's share of a grid line by line, and gives the range that it has of each.
  void
  shareLines(mlir::Value lines, mlir::Value length,
             llvm::function_ref<void(mlir::Value line, mlir::Value begin, mlir::Value end)> body,
             mlir::Value perRow = nullptr);
  /// The same for loops that all count rows. It gives the indices of all but the last.
  void shareRows(mlir::ValueRange sizes,
                 llvm::function_ref<void(const Values &, mlir::Value begin, mlir::Value end)> body);
  /// Walks this part's share of a loop nest. If its rows are short, it takes `copies` at once.
  void shareNest(mlir::ValueRange sizes, llvm::function_ref<void(const Points &)> body,
                 int64_t copies = 1);

  mlir::VectorType vectorOf(mlir::Type element) const {
    return mlir::VectorType::get(lanes, element);
  }
  /// A buffer in the frame of the kernel that this stage is in.
  mlir::Value allocateOnStack(mlir::Operation *stage, int64_t count, mlir::Type element);
  mlir::Value spread(mlir::Value value);
  mlir::Value laneNumbers(mlir::Type element);
  /// The mask of so many first lanes.
  mlir::Value firstLanes(mlir::Value count);
  /// Gives a scalar if all lanes read the same element.
  mlir::Value load(mlir::Value flat, mlir::Value offset, mlir::Value stride, mlir::Value mask);
  mlir::Value gather(mlir::Value flat, mlir::Value offset, mlir::Value offsets, mlir::Value mask);
  void store(mlir::Value value, const Buffer &buffer, const Points &points);

  /// Computes values of the body of `op`, for each copy in turn, or with none runs all of it. An
  /// input that is given is not loaded.
  Values evaluate(mlir::linalg::GenericOp op, mlir::ValueRange wanted, const Points &points,
                  llvm::ArrayRef<mlir::Value> given = {});

  const int64_t lanes;
  const Share own;

private:
  mlir::Value loadSpaced(mlir::Value flat, mlir::Value offset, int64_t stride);
  void storeSpaced(mlir::Value value, mlir::Value flat, mlir::Value offset, int64_t stride);
  mlir::Value laneOffsets(mlir::Value stride);
  mlir::Value maskOrAll(mlir::Value mask);
};

} // namespace quench::cpu
