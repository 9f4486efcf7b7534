// Lowers the loads, stores and atomic updates at computed indices. These keep 64 bits in a narrow
// grid too, as nothing bounds them there.
#include "conversions/LinalgToGpu/Points.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace quench::grid {

static Value pointerOf(GridCode &code, Value memref, Value index) {
  View view = code.viewOf(memref);
  if (auto cast = index.getDefiningOp<arith::IndexCastOp>())
    index = cast.getIn();
  return code.pointer(code.pointer(view, view.offset), view.element, index);
}

/// A plain sum has an instruction. Anything else is tried until no other thread came between.
static void lowerAtomic(GridCode &code, memref::GenericAtomicRMWOp atomic) {
  ImplicitLocOpBuilder &b = code.b;
  Block &body = atomic.getAtomicBody().front();
  Type element = atomic.getType();
  Operation &first = body.front();
  Value pointer = pointerOf(code, atomic.getMemref(), atomic.getIndices()[0]);
  if (llvm::hasNItems(body, 2) && isa<arith::AddFOp, arith::AddIOp>(first)) {
    b.create<LLVM::AtomicRMWOp>(element.isFloat() ? LLVM::AtomicBinOp::fadd
                                                  : LLVM::AtomicBinOp::add,
                                pointer, first.getOperand(1), LLVM::AtomicOrdering::monotonic);
    return;
  }
  Type whole = b.getIntegerType(element.getIntOrFloatBitWidth());
  b.create<scf::WhileOp>(
      whole, code.load(pointer, whole),
      [&](OpBuilder &, Location, ValueRange old) {
        Value next = code.inlined(body, body.getTerminator()->getOperands(), [&](unsigned) {
          return b.createOrFold<arith::BitcastOp>(element, old[0]);
        })[0];
        Value outcome = b.create<LLVM::AtomicCmpXchgOp>(
            pointer, old[0], b.createOrFold<arith::BitcastOp>(whole, next),
            LLVM::AtomicOrdering::monotonic, LLVM::AtomicOrdering::monotonic);
        Value found = b.create<LLVM::ExtractValueOp>(outcome, ArrayRef<int64_t>(0));
        b.create<scf::ConditionOp>(b.create<arith::CmpIOp>(arith::CmpIPredicate::ne, found, old[0]),
                                   found);
      },
      [&](OpBuilder &, Location, ValueRange found) { b.create<scf::YieldOp>(found); });
}

void lowerIndexedAccesses(GridCode &code, linalg::GenericOp op) {
  OpBuilder::InsertionGuard guard(code.b);
  SmallVector<Operation *> accesses;
  op.getBody()->walk([&](Operation *inner) { accesses.push_back(inner); });
  for (Operation &access : llvm::make_pointee_range(accesses)) {
    code.b.setInsertionPoint(&access);
    if (auto load = dyn_cast<memref::LoadOp>(access))
      access.replaceAllUsesWith(
          code.load(pointerOf(code, load.getMemref(), load.getIndices()[0]), load.getType()));
    else if (auto store = dyn_cast<memref::StoreOp>(access))
      code.store(store.getValue(), pointerOf(code, store.getMemref(), store.getIndices()[0]));
    else if (auto atomic = dyn_cast<memref::GenericAtomicRMWOp>(access))
      lowerAtomic(code, atomic);
    else
      continue;
    access.erase();
  }
}

} // namespace quench::grid
