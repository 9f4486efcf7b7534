// Gives each thread its share of a kernel's stages. There are three ways to share them:
//
// - Independent stages are each cut into equal parts.
// - Stages that share rows run on one block of rows after another, which stays in the cache.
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
        alone(addIndex(body)) {
    body.addArgument(b.getType<LLVM::LLVMPointerType>(), b.getLoc());
  }

  void sideBySide(ArrayRef<Parts> stages) {
    for (const Parts &stage : stages)
      emitStage(b, cpu, stage, fillsScratch(stage) ? all() : own());
  }

  void byRows(ArrayRef<Parts> stages, bool isSeparable) {
    // A block has this many elements in its largest stage.
    constexpr int64_t kBlockElements = 8192;
    Value rows, length = index(1);
    bool isAcross = false;
    for (const Parts &stage : stages) {
      Values sizes = bufferOf(stage.main->getOperand(0)).sizes;
      rows = product(ValueRange(sizes).take_front(stage.rowLoops));
      length = max(length, product(ValueRange(sizes).drop_front(stage.rowLoops)));
      isAcross |= stage.op.getKeepsInnermost();
    }
    Value height = max(divide(index(kBlockElements), length), index(1));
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

  void byBands(scf::ForallOp op) {
    Value bands = getValueOrCreateConstantIndexOp(b, b.getLoc(), op.getMixedUpperBound()[0]);
    // In units of which each band has as many as there are parts.
    Value begin = multiply(part, bands), end = add(begin, bands);
    Value perBand = divideUp(parts, max(bands, index(1)));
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
    emitStage(
        b, cpu, stages.back(),
        {max(subtract(begin, start), index(0)), min(subtract(end, start), parts), parts, perBand});
    Parts::erase(body);
    op.erase();
  }

private:
  Value addIndex(Block &body) {
    return b.create<arith::IndexCastOp>(b.getIndexType(),
                                        body.addArgument(b.getI64Type(), b.getLoc()));
  }

  /// Such a stage is outside an scf.forall if the canonicaliser has inlined a single band.
  static bool fillsScratch(const Parts &stage) {
    return llvm::any_of(stage.op.getLast().getOutputs(), [](Value view) {
      return view.getDefiningOp()->getOperand(0).getDefiningOp<kernel::ScratchBaseOp>();
    });
  }

  Share all() { return {index(0), index(1), index(1), index(1)}; }
  Share own() { return {part, add(part, index(1)), parts, parts}; }

  const Cpu &cpu;
  Value part, parts, alone;
};

void lower(func::FuncOp function, const Cpu &cpu) {
  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockTerminator(function.getLoc(), &body);
  KernelLoops loops(b, body, cpu);
  function.setType(b.getFunctionType(body.getArgumentTypes(), {}));

  SmallVector<Parts, 1> stages = Parts::stagesOf(body);
  if (!stages.empty() && stages[0].rowLoops)
    loops.byRows(stages, function->hasAttr(kernel::kSeparableAttribute));
  else
    loops.sideBySide(stages);
  if (auto bands = body.getOps<scf::ForallOp>(); !bands.empty())
    loops.byBands(*bands.begin());
  Parts::erase(body);
  kernel::expandTranscendentals(function);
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
