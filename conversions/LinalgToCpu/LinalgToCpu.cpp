// Gives each thread its share of a kernel's stages. There are four ways to share them:
//
// - Independent stages are each cut into equal parts.
// - Stages that share rows run on one block of rows after another, which stays in the cache.
// - Stages that lead to a matmul do too, and pass their results on in scratch.
// - Bands are shared as one long job. A thread that has any of a band fills its scratch for it.
#include "conversions/KernelCode/Transcendentals.h"
#include "conversions/LinalgToCpu/Schedules.h"
#include "conversions/Passes.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace quench {
#define GEN_PASS_DEF_LINALGTOCPU
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::cpu {
namespace {

class KernelLoops : kernel::IndexCode {
public:
  /// Adds the arguments of runtime::Kernel.
  KernelLoops(ImplicitLocOpBuilder &builder, Block &body, const Cpu &cpu)
      : IndexCode(builder), cpu(cpu), part(addIndex(body)), parts(addIndex(body)),
        threads(addIndex(body)), alone(addIndex(body)) {
    body.addArgument(b.getType<LLVM::LLVMPointerType>(), b.getLoc());
  }

  void sideBySide(ArrayRef<Parts> stages) {
    for (const Parts &stage : stages)
      emitStage(b, cpu, stage, fillsScratch(stage) ? all() : own());
  }

  void byRows(ArrayRef<Parts> stages, bool isSeparable) {
    Value rows = rowsOf(stages[0]), height = rowsInCache(stages);
    bool isAcross =
        llvm::any_of(stages, [](const Parts &stage) { return stage.op.getKeepsInnermost(); });
    Share share = own();
    Value first = portion(rows, part, parts), last = portion(rows, share.end, parts);
    if (isAcross) {
      Value least = index(kernel::kMinRowsAcross), runs = max(divide(rows, least), index(1));
      height = multiply(divideUp(height, least), least);
      auto start = [&](Value number) {
        constexpr int64_t kAlignment = 16;
        Value run = portion(runs, number, parts);
        Value row = b.createOrFold<arith::AndIOp>(portion(rows, run, runs), index(-kAlignment));
        return select(isLess(run, runs), row, rows);
      };
      first = start(part);
      last = start(share.end);
    }

    // A stage that runs alone takes one round, and is cut into equal parts.
    Value together = isSeparable ? isLess(alone, index(0)) : b.create<arith::ConstantIntOp>(1, 1);
    loop(select(together, first, index(0)), select(together, last, index(1)), height,
         [&](Value row) {
           Value end = min(add(row, height), last);
           for (auto [number, stage] : llvm::enumerate(stages)) {
             share.rows = {stage.rowLoops, together, row, end};
             when(b.createOrFold<arith::OrIOp>(isEqual(alone, static_cast<int64_t>(number)),
                                               together),
                  [&] { emitStage(b, cpu, stage, share); });
           }
         });
  }

  /// The blocks are about equal. Between the matmuls, smaller ones stay in the first-level cache.
  void byRowBlocks(kernel::RowBlockOp op, ArrayRef<Parts> stages) {
    constexpr int64_t kTileRows = 6;
    Value rows = rowsOf(stages[0]),
          most = b.createOrFold<arith::IndexCastOp>(b.getIndexType(), op.getHeight());
    Value first = portion(rows, part, parts), last = portion(rows, add(part, index(1)), parts);
    Value count = max(subtract(last, first), index(1));
    Value height = divideUp(count, divideUp(count, most));
    height = min(multiply(divideUp(height, index(kTileRows)), index(kTileRows)), most);
    SetVector<Operation *> dependents;
    for (Operation &each : *op->getBlock())
      if (&each == op || llvm::any_of(each.getOperands(), [&](Value x) {
            return dependents.contains(x.getDefiningOp());
          }))
        dependents.insert(&each);
    loop(first, last, height, [&](Value row) {
      op.replaceAllUsesWith(b.create<arith::IndexCastOp>(b.getI64Type(), row).getResult());
      for (Operation *each : llvm::drop_begin(dependents))
        each->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
      Value end = min(add(row, height), last);
      auto emit = [&](const Parts &stage, Value from, Value to) {
        Share share = own();
        share.rows = {stage.rowLoops, b.create<arith::ConstantIntOp>(1, 1), from, to};
        emitStage(b, cpu, stage, share);
      };
      for (ArrayRef<Parts> rest = stages; !rest.empty();) {
        ArrayRef<Parts> run = rest.take_until([](const Parts &stage) { return stage.epilogue; });
        Value step = run.size() > 1 ? rowsInCache(run) : height;
        run = run.empty() ? rest.take_front() : run;
        loop(row, end, step, [&](Value from) {
          for (const Parts &stage : run)
            emit(stage, from, min(add(from, step), end));
        });
        rest = rest.drop_front(run.size());
      }
    });
  }

  void byBands(scf::ForallOp op) {
    Value bands = getValueOrCreateConstantIndexOp(b, b.getLoc(), op.getMixedUpperBound()[0]);
    // In units of which each band has as many as there are parts.
    Value begin = multiply(part, bands), end = add(begin, bands);
    auto perBand = [&](Value count) { return divideUp(count, max(bands, index(1))); };
    Value held = b.create<kernel::ScratchBaseOp>(MemRefType::get({}, b.getI64Type()));
    Value first = divide(begin, parts), last = divideUp(end, parts);
    auto each = b.create<scf::ForOp>(first, last, index(1));
    Value band = each.getInductionVar();
    Block &body = *each.getBody();
    b.setInsertionPoint(body.getTerminator());
    op.getInductionVar(0).replaceAllUsesWith(band);
    op.getTerminator().erase();
    body.getOperations().splice(body.begin(), op.getBody()->getOperations());
    SmallVector<Parts, 1> stages = Parts::stagesOf(body);

    Value mark = b.create<arith::IndexCastOp>(b.getI64Type(), add(band, index(1)));
    when(b.create<arith::CmpIOp>(arith::CmpIPredicate::ne, b.create<memref::LoadOp>(held), mark),
         [&] {
           for (const Parts &stage : llvm::drop_end(stages))
             emitStage(b, cpu, stage, all());
           b.create<memref::StoreOp>(mark, held);
         });
    Value start = multiply(band, parts);
    emitStage(b, cpu, stages.back(),
              {max(subtract(begin, start), index(0)), min(subtract(end, start), parts), parts,
               perBand(parts), perBand(threads)});
    Parts::erase(body);
    op.erase();
  }

private:
  Value addIndex(Block &body) {
    return b.create<arith::IndexCastOp>(b.getIndexType(),
                                        body.addArgument(b.getI64Type(), b.getLoc()));
  }

  /// A view may depend on the block of rows, but its sizes do not.
  Values sizesOf(const Parts &stage) {
    auto view = stage.main->getOperand(0).getDefiningOp<memref::ReinterpretCastOp>();
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), view.getMixedSizes());
  }
  Value rowsOf(const Parts &stage) {
    return product(ValueRange(sizesOf(stage)).take_front(stage.rowLoops));
  }

  /// How many rows may go through these stages at a time.
  Value rowsInCache(ArrayRef<Parts> stages) {
    constexpr int64_t kElementsOfLargestStage = 8192;
    Value length = index(1);
    for (const Parts &stage : stages)
      length = max(length, product(ValueRange(sizesOf(stage)).drop_front(stage.rowLoops)));
    return max(divide(index(kElementsOfLargestStage), length), index(1));
  }

  /// Such a stage is outside an scf.forall if the canonicaliser has inlined a single band.
  static bool fillsScratch(const Parts &stage) {
    return llvm::any_of(stage.op.getLast().getOutputs(), [](Value view) {
      return view.getDefiningOp()->getOperand(0).getDefiningOp<kernel::ScratchBaseOp>();
    });
  }

  Share all() { return {index(0), index(1), index(1), index(1), index(1)}; }
  Share own() { return {part, add(part, index(1)), parts, parts, threads}; }

  const Cpu &cpu;
  Value part, parts, threads, alone;
};

void lower(func::FuncOp function, const Cpu &cpu) {
  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockTerminator(function.getLoc(), &body);
  KernelLoops loops(b, body, cpu);
  function.setType(b.getFunctionType(body.getArgumentTypes(), {}));

  SmallVector<Parts, 1> stages = Parts::stagesOf(body);
  auto blocks = llvm::to_vector(body.getOps<kernel::RowBlockOp>());
  if (!blocks.empty())
    loops.byRowBlocks(blocks[0], stages);
  else if (!stages.empty() && stages[0].rowLoops)
    loops.byRows(stages, function->hasAttr(kernel::kSeparableAttribute));
  else
    loops.sideBySide(stages);
  if (auto bands = body.getOps<scf::ForallOp>(); !bands.empty())
    loops.byBands(*bands.begin());
  Parts::erase(body);
  for (kernel::RowBlockOp op : blocks)
    op.erase();
  kernel::expandTranscendentals(function, cpu.vectorBytes == 64);
}

/// The kernel itself becomes the first CPU's variant.
void lowerForEach(func::FuncOp function, ArrayRef<Cpu> cpus) {
  OpBuilder b(function);
  SmallVector<func::FuncOp> variants{function};
  SmallVector<Attribute> names;
  while (variants.size() < cpus.size()) {
    auto copy = cast<func::FuncOp>(b.clone(*function));
    copy.setName((function.getName() + ".v" + Twine(variants.size())).str());
    variants.push_back(copy);
  }
  for (auto [number, variant] : llvm::enumerate(variants)) {
    lower(variant, cpus[number]);
    variant->setAttr(kernel::kVariantAttribute, b.getI64IntegerAttr(static_cast<int64_t>(number)));
    names.push_back(FlatSymbolRefAttr::get(variant));
  }
  if (cpus.size() > 1)
    function->setAttr(kernel::kVariantsAttribute, b.getArrayAttr(names));
}

struct LinalgToCpu : impl::LinalgToCpuBase<LinalgToCpu> {
  void runOnOperation() override {
    Target target = kernel::targetOf(getOperation());
    if (target.isGpu()) {
      getOperation().emitError("linalg-to-cpu needs a CPU for its target");
      return signalPassFailure();
    }
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (function->hasAttr(rt::kKernelAttribute))
        lowerForEach(function, target.cpus);
  }
};

} // namespace
} // namespace quench::cpu
