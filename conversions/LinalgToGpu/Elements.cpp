// Gives each point of an elementwise kernel or a scatter a thread, in the order of the result's
// memory.
#include "conversions/LinalgToGpu/GridCode.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace quench::grid {
namespace {

class Elements : public Schedule {
public:
  Elements(GridCode &code, linalg::GenericOp op)
      : code(code), b(code.b), op(op), sizes(code.bufferOf(op->getOperand(0)).sizes) {}

  std::string name() const override { return op.getOutputs().empty() ? "scatter" : "map"; }
  Value pieces() override { return code.divideUp(code.product(sizes), code.index(kThreads)); }

  void emit() override {
    for (auto atomic :
         llvm::make_early_inc_range(op.getBody()->getOps<memref::GenericAtomicRMWOp>()))
      lowerAtomic(atomic);
    code.forPoints(code.product(sizes), [&](Value point) {
      Values indices = code.delinearize(point, sizes);
      Values results = code.evaluateAt(op, op.getBody()->getTerminator()->getOperands(), indices);
      for (auto [result, memref] : llvm::zip_equal(results, op.getOutputs())) {
        Buffer output = code.bufferOf(memref);
        b.create<memref::StoreOp>(result, output.flat, code.address(output, indices));
      }
    });
  }

private:
  /// A plain sum has an instruction. Anything else is tried until no other thread came between.
  void lowerAtomic(memref::GenericAtomicRMWOp atomic) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(atomic);
    Block &body = atomic.getAtomicBody().front();
    Type element = atomic.getType();
    Operation &first = body.front();
    if (llvm::hasNItems(body, 2) && isa<arith::AddFOp, arith::AddIOp>(first)) {
      b.create<LLVM::AtomicRMWOp>(
          element.isFloat() ? LLVM::AtomicBinOp::fadd : LLVM::AtomicBinOp::add, pointerOf(atomic),
          first.getOperand(1), LLVM::AtomicOrdering::monotonic);
      return atomic.erase();
    }
    Type whole = b.getIntegerType(element.getIntOrFloatBitWidth());
    Value pointer = pointerOf(atomic), seen = b.create<LLVM::LoadOp>(whole, pointer);
    b.create<scf::WhileOp>(
        whole, seen,
        [&](OpBuilder &, Location, ValueRange old) {
          Value next = code.inlined(body, body.getTerminator()->getOperands(), [&](unsigned) {
            return b.createOrFold<arith::BitcastOp>(element, old[0]);
          })[0];
          Value outcome = b.create<LLVM::AtomicCmpXchgOp>(
              pointer, old[0], b.createOrFold<arith::BitcastOp>(whole, next),
              LLVM::AtomicOrdering::monotonic, LLVM::AtomicOrdering::monotonic);
          Value found = b.create<LLVM::ExtractValueOp>(outcome, ArrayRef<int64_t>(0));
          b.create<scf::ConditionOp>(
              b.create<arith::CmpIOp>(arith::CmpIPredicate::ne, found, old[0]), found);
        },
        [&](OpBuilder &, Location, ValueRange found) { b.create<scf::YieldOp>(found); });
    atomic.erase();
  }

  Value pointerOf(memref::GenericAtomicRMWOp atomic) {
    constexpr unsigned kGlobalMemory = 1;
    Buffer buffer = code.bufferOf(atomic.getMemref());
    Value start = b.create<memref::ExtractAlignedPointerAsIndexOp>(buffer.flat);
    Value offset = code.multiply(code.address(buffer, atomic.getIndices()),
                                 code.index(atomic.getType().getIntOrFloatBitWidth() / 8));
    return b.create<LLVM::IntToPtrOp>(
        b.getType<LLVM::LLVMPointerType>(kGlobalMemory),
        b.createOrFold<arith::IndexCastOp>(b.getI64Type(), code.add(start, offset)));
  }

  GridCode &code;
  ImplicitLocOpBuilder &b;
  mutable linalg::GenericOp op;
  Values sizes;
};

} // namespace

Schedules scheduleElements(GridCode &code, const Parts &parts) {
  Schedules all;
  all.push_back(std::make_unique<Elements>(code, parts.main));
  return all;
}

} // namespace quench::grid
