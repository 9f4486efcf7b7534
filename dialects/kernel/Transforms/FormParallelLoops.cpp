// Turns a loop of the host program whose iterations are independent into a kernel with one scalar
// stage. A tensor that an iteration allocates becomes scratch.
//
// The loop stays on the host, with a remark, if its body does more than compute on elements.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Allocation.h"
#include "dialects/kernel/Transforms/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_FORMPARALLELLOOPS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// Moves what the value is made of out of the loop, if it is the same in each iteration.
bool hoist(Value value, scf::ForOp loop) {
  if (loop.isDefinedOutsideOfLoop(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() || !isPure(op) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) { return hoist(operand, loop); }))
    return false;
  op->moveBefore(loop);
  return true;
}

/// Gives the first operation of the body that a kernel cannot do.
Operation *findObstacle(scf::ForOp loop) {
  SmallVector<Operation *> ops;
  loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  auto isPossible = [&](Operation *op) {
    auto isInvariant = [&](Value value) { return hoist(value, loop); };
    if (isa<rt::AllocateOp>(op))
      return op->getParentOp() == loop && llvm::all_of(op->getOperands(), isInvariant);
    if (isa<rt::LoadOp, rt::StoreOp>(op))
      return true;
    if (isa<nd::NdDialect>(op->getDialect()))
      return op->getNumResults() == 1 && isInvariant(op->getResult(0));
    auto isNumber = [](Type type) { return type.isIntOrFloat(); };
    return isa<arith::ArithDialect, math::MathDialect, scf::SCFDialect>(op->getDialect()) &&
           llvm::all_of(op->getOperandTypes(), isNumber) &&
           llvm::all_of(op->getResultTypes(), isNumber);
  };
  auto *found = llvm::find_if_not(ops, isPossible);
  return found == ops.end() ? nullptr : *found;
}

void formKernel(scf::ForOp loop) {
  Symbols symbols;
  ImplicitLocOpBuilder host(loop.getLoc(), loop);
  Polynomial count =
      symbols.of(host.createOrFold<arith::MaxSIOp>(
                     host.createOrFold<arith::SubIOp>(loop.getUpperBound(), loop.getLowerBound()),
                     symbols.emit(host, 0)),
                 0);
  LaunchOp launch = createLaunch(host);
  host.setInsertionPoint(launch);
  auto b = ImplicitLocOpBuilder::atBlockEnd(loop.getLoc(), launch.getBody());
  auto vectorOf = [&](Type element) {
    return b.getType<nd::TensorType>(ShapedType::kDynamic, element);
  };
  Region &body = loop.getRegion();
  Stage stage{.kind = StageKind::Scalar, .sizes = {count}, .body = &body};
  Polynomial first = symbols.of(loop.getLowerBound(), 0);
  stage.inputs.push_back({b.create<IotaOp>(vectorOf(b.getI64Type())), {first, {1}}});

  // A GPU has a thread for each iteration, and so each iteration gets a part of one tensor.
  DenseMap<Value, Value> views, starts;
  auto inside = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), &body.front());
  auto allocations = llvm::to_vector(body.getOps<rt::AllocateOp>());
  for (rt::AllocateOp op : allocations) {
    Type element = op.getType().getElementType();
    Polynomial each = product(
        llvm::map_to_vector(op.getSizes(), [&](Value size) { return symbols.of(size, 0); }));
    if (!isForGpu(loop)) {
      Value scratch = b.create<ScratchOp>(vectorOf(element), symbols.emit(b, each));
      views[op] = createFlatView(b, symbols, scratch, 0);
      continue;
    }
    Value all = allocate(host, symbols, element, {count, each}).handle;
    views[op] = createFlatView(b, symbols, all, first * each * -1);
    starts[op] = inside.create<arith::MulIOp>(body.getArgument(0), symbols.emit(b, each));
  }

  body.walk([&](Operation *op) {
    if (!isa<rt::LoadOp, rt::StoreOp>(op))
      return;
    Value tensor = op->getOperand(0), offset = op->getOperand(1);
    Value &view = views[tensor];
    view = view ? view : createFlatView(b, symbols, tensor, 0);
    inside.setInsertionPoint(op);
    if (Value start = starts.lookup(tensor))
      offset = inside.create<arith::AddIOp>(start, offset);
    Value index = inside.create<arith::IndexCastOp>(inside.getIndexType(), offset);
    if (isa<rt::LoadOp>(op))
      op->replaceAllUsesWith(inside.create<memref::LoadOp>(view, index));
    else
      inside.create<memref::StoreOp>(op->getOperand(2), view, index);
    op->erase();
  });
  for (rt::AllocateOp op : allocations)
    op.erase();
  body.front().getTerminator()->erase();
  inside.setInsertionPointToEnd(&body.front());
  inside.create<linalg::YieldOp>();
  stage.write(b, symbols);
  loop.erase();
}

/// One of a GPU's threads is far slower than the host, which therefore keeps a loop of few rounds.
void keepFewRoundsOnHost(scf::ForOp loop) {
  constexpr int64_t kMinGpuRounds = 128;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value count = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), loop.getLowerBound());
  Value isFew = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, count,
                                              b.create<arith::ConstantIntOp>(kMinGpuRounds, 64));
  auto branch = b.create<scf::IfOp>(isFew, /*withElseRegion=*/true);
  branch.getThenBodyBuilder().clone(*loop);
  loop->moveBefore(branch.elseYield());
}

struct FormParallelLoops : impl::FormParallelLoopsBase<FormParallelLoops> {
  using FormParallelLoopsBase::FormParallelLoopsBase;

  void runOnOperation() override {
    SmallVector<scf::ForOp> possible;
    getOperation().walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
      if (!loop->removeAttr(kParallelAttribute))
        return WalkResult::advance();
      bool isCounted = loop->getNumResults() == 0 && isConstantIntValue(loop.getStep(), 1) &&
                       loop.getStep().getType().isInteger(64);
      if (Operation *obstacle = isCounted ? findObstacle(loop) : loop) {
        if (remarks)
          obstacle->emitRemark("the loop stays on the host for this ") << obstacle->getName();
        return WalkResult::advance();
      }
      possible.push_back(loop);
      return WalkResult::skip();
    });
    for (scf::ForOp loop : possible) {
      loop.walk([](scf::ForOp inner) { inner->removeAttr(kParallelAttribute); });
      if (isForGpu(loop))
        keepFewRoundsOnHost(loop);
      formKernel(loop);
    }
  }
};

} // namespace
} // namespace quench::kernel
