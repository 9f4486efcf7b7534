// Shares a scatter so that one thread makes all writes to an element, and in their order. Nothing
// needs to be atomic then, and every run gives the same result.
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace quench::cpu {
namespace {

void removeAtomics(VectorCode &code, linalg::GenericOp op) {
  ImplicitLocOpBuilder &b = code.b;
  op.walk([&](memref::GenericAtomicRMWOp atomic) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(atomic);
    Block &body = atomic.getAtomicBody().front();
    Values result = code.inlined(body, body.getTerminator()->getOperands(), [&](unsigned) {
      return b.create<memref::LoadOp>(atomic.getMemref(), atomic.getIndices());
    });
    b.create<memref::StoreOp>(result[0], atomic.getMemref(), atomic.getIndices());
    atomic.erase();
  });
}

/// Which of the parts owns the page of the target that this offset lies in.
Value ownerOf(VectorCode &code, Value offset) {
  constexpr int64_t kPageElements = 1024, kHashes = 1 << 16, kGoldenRatio = 40503;
  Value page = code.divide(offset, code.index(kPageElements));
  Value hash = code.remainder(code.multiply(page, code.index(kGoldenRatio)), code.index(kHashes));
  return code.divide(code.multiply(hash, code.own.total), code.index(kHashes));
}

/// The parts share the parallel loops if there are enough points, or else the columns of long rows.
/// Short rows would share cache lines, so each part goes through all, and writes those that it
/// owns.
void emitRows(VectorCode &code, linalg::GenericOp op, const Values &sizes, size_t columnLoops) {
  constexpr int64_t kMinLongRow = 512, kRowsAtOnce = 32;
  ImplicitLocOpBuilder &b = code.b;
  ValueRange outer = ValueRange(sizes).drop_back(columnLoops);
  ValueRange inner = ValueRange(sizes).take_back(columnLoops).drop_back();
  Value width = sizes.back(), lanes = code.index(code.lanes), zero = code.index(0);
  Value batches = code.product(outer.take_front(op.getNumParallelLoops()));
  Value perBatch = code.product(outer.drop_front(op.getNumParallelLoops()));
  Value columns = inner.empty() ? code.divideUp(width, lanes) : inner.front();
  Value isFew = code.isLess(batches, code.own.total);
  Value isShort = code.isLess(code.multiply(code.product(inner), width), code.index(kMinLongRow));
  Value byOwner = code.both(isFew, isShort);
  auto shareIf = [&](Value condition, Value otherwise, Value count) {
    auto [first, last] = code.share(count);
    Value shares = b.createOrFold<arith::XOrIOp>(condition, otherwise);
    return std::pair(code.select(shares, first, zero), code.select(shares, last, count));
  };
  auto [firstBatch, endBatch] = shareIf(isFew, b.create<arith::ConstantIntOp>(1, 1), batches);
  auto [first, last] = shareIf(isFew, byOwner, columns);

  auto line = [&](const Values &indices, Value begin, Value end) {
    return code.strip(indices, width, begin, end, {}, [&](const Points &points, ValueRange) {
      return code.evaluate(op, {}, points);
    });
  };
  auto writeRow = [&](const Values &row) {
    if (inner.empty())
      return line(row, code.multiply(first, lanes), code.min(code.multiply(last, lanes), width));
    return code.loop(first, last, 1, {}, [&](Value column, ValueRange) {
      Values start = row;
      start.push_back(column);
      return code.nest(inner.drop_front(), start, {},
                       [&](const Values &all, ValueRange) { return line(all, zero, width); });
    });
  };
  // Listing the own rows first needs no branch, which would go either way at random.
  Value list = code.allocateOnStack(op, kRowsAtOnce, b.getIndexType());
  Value offset = (*op.getBody()->getOps<memref::StoreOp>().begin()).getIndices()[0];
  Value end = code.select(
      code.isLess(zero, code.multiply(code.subtract(last, first),
                                      code.product(ValueRange(sizes).take_back(columnLoops)))),
      code.multiply(endBatch, perBatch), zero);
  code.loop(code.multiply(firstBatch, perBatch), end, code.index(kRowsAtOnce), [&](Value start) {
    Value stop = code.min(code.add(start, code.index(kRowsAtOnce)), end);
    Value count = code.loop(start, stop, 1, zero, [&](Value row, ValueRange listed) {
      Values indices = code.delinearize(row, outer);
      indices.resize(sizes.size(), zero);
      Value owner = ownerOf(
          code, VectorCode(b, code.own, 1).evaluate(op, offset, {indices, sizes.size() - 1})[0]);
      Value isForeign = b.create<arith::CmpIOp>(arith::CmpIPredicate::ne, owner, code.own.begin);
      b.create<memref::StoreOp>(row, list, listed[0]);
      return Values{
          code.add(listed[0], code.select(code.both(byOwner, isForeign), zero, code.index(1)))};
    })[0];
    code.loop(zero, count, [&](Value number) {
      writeRow(code.delinearize(b.create<memref::LoadOp>(list, number), outer));
    });
  });
}

} // namespace

void emitScatter(VectorCode &code, const Parts &stage) {
  linalg::GenericOp op = stage.main;
  removeAtomics(code, op);
  Values sizes = code.bufferOf(op.getInputs()[0]).sizes;
  if (std::optional<uint64_t> columnLoops = stage.op.getInjectiveLoops())
    return emitRows(code, op, sizes, *columnLoops);
  ValueRange batch = ValueRange(sizes).take_front(op.getNumParallelLoops());
  auto [first, last] = code.share(code.product(batch));
  code.loop(first, last, [&](Value position) {
    code.nest(ValueRange(sizes).drop_front(batch.size()), code.delinearize(position, batch), {},
              [&](const Values &indices, ValueRange) {
                code.runAt(op, indices);
                return Values();
              });
  });
}

} // namespace quench::cpu
