// Recognises each kernel's kind, and replaces its linalg operations by vector loops.
#include "conversions/KernelCode/Roles.h"
#include "conversions/KernelCode/Transcendentals.h"
#include "conversions/LinalgToCpu/Schedules.h"
#include "conversions/Passes.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace quench {
#define GEN_PASS_DEF_LINALGTOCPU
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::cpu {

void emitElementwise(VectorCode &code, linalg::GenericOp op) {
  auto outputs = llvm::map_to_vector(op.getOutputs(), [&](Value x) { return code.bufferOf(x); });
  code.shareNest(outputs[0].sizes, [&](const Points &points) {
    Values results = code.evaluate(op, op.getBody()->getTerminator()->getOperands(), points);
    for (auto [result, output] : llvm::zip_equal(results, outputs))
      code.store(result, output, points);
  });
}

namespace {

/// A register of the widest operand that moves, unless the innermost loop is known to be shorter. A
/// simple reduction takes several, since each step has to wait for the one before.
int64_t lanesFor(const Cpu &cpu, linalg::GenericOp op) {
  int64_t bytes = sizeof(float);
  bool reduces = op.getNumReductionLoops() && !op.getOutputs().empty();
  for (Value operand : op->getOperands())
    if (reduces || cast<MemRefType>(operand.getType()).getStridesAndOffset().first.back() != 0)
      bytes = std::max<int64_t>(bytes, getElementTypeOrSelf(operand).getIntOrFloatBitWidth() / 8);
  Value longest =
      op->hasAttr(rt::kKeepsInnermostAttribute) ? op.getOutputs()[0] : op->getOperand(0);
  int64_t lanes = cpu.vectorBytes / bytes,
          size = cast<MemRefType>(longest.getType()).getShape().back();
  if (constexpr size_t kSimpleBody = 12;
      reduces && op.getBody()->getOperations().size() <= kSimpleBody)
    lanes *= 4;
  return size > 0 && size < lanes ? static_cast<int64_t>(llvm::PowerOf2Ceil(size)) : lanes;
}

/// Each part takes some columns of all rows, so that the writes to one place keep their order.
void emitRows(VectorCode &code, linalg::GenericOp op, const Values &sizes, size_t rowLoops) {
  ValueRange outer = ValueRange(sizes).drop_back(rowLoops);
  ValueRange inner = ValueRange(sizes).take_back(rowLoops).drop_back();
  Value width = sizes.back(), lanes = code.index(code.lanes), zero = code.index(0);
  auto [first, last] = code.share(inner.empty() ? code.divideUp(width, lanes) : inner.front());
  auto line = [&](const Values &indices, Value begin, Value end) {
    return code.strip(indices, width, begin, end, {}, [&](const Points &points, ValueRange) {
      return code.evaluate(op, {}, points);
    });
  };
  code.when(code.isLess(first, last), [&] {
    code.nest(outer, {}, {}, [&](const Values &row, ValueRange) {
      if (inner.empty())
        return line(row, code.multiply(first, lanes), code.min(code.multiply(last, lanes), width));
      return code.loop(first, last, 1, {}, [&](Value column, ValueRange) {
        Values start = row;
        start.push_back(column);
        return code.nest(inner.drop_front(), start, {},
                         [&](const Values &all, ValueRange) { return line(all, zero, width); });
      });
    });
  });
}

/// One thread makes all writes to a place, so nothing needs to be atomic.
void emitScatter(VectorCode &code, linalg::GenericOp op) {
  ImplicitLocOpBuilder &b = code.b;
  for (auto atomic :
       llvm::make_early_inc_range(op.getBody()->getOps<memref::GenericAtomicRMWOp>())) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(atomic);
    Block &body = atomic.getAtomicBody().front();
    Values result = code.inlined(body, body.getTerminator()->getOperands(), [&](unsigned) {
      return b.create<memref::LoadOp>(atomic.getMemref(), atomic.getIndices());
    });
    b.create<memref::StoreOp>(result[0], atomic.getMemref(), atomic.getIndices());
    atomic.erase();
  }
  Values sizes = code.bufferOf(op.getInputs()[0]).sizes;
  if (auto rowLoops = op->getAttrOfType<IntegerAttr>(kernel::kRowLoopsAttribute))
    return emitRows(code, op, sizes, rowLoops.getInt());
  code.nest(sizes, {}, {}, [&](const Values &indices, ValueRange) {
    code.runAt(op, indices);
    return Values();
  });
}

void lower(func::FuncOp function, const Cpu &cpu) {
  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockTerminator(function.getLoc(), &body);
  body.addArguments({b.getI64Type(), b.getI64Type()}, {b.getLoc(), b.getLoc()});
  function.setType(b.getFunctionType(body.getArgumentTypes(), {}));

  kernel::Parts parts = kernel::Parts::stagesOf(body)[0];
  if (parts.kind == kernel::Parts::Contraction) {
    VectorCode code(b, body.getArguments(),
                    cpu.vectorBytes * 8 /
                        getElementTypeOrSelf(parts.main.getOutputs()[0]).getIntOrFloatBitWidth());
    emitContraction(code, cpu, parts.main, parts.epilogue);
  } else if (VectorCode code(b, body.getArguments(), lanesFor(cpu, parts.main));
             parts.kind == kernel::Parts::Reduction) {
    emitReduction(code, parts.main, parts.neutral);
  } else if (parts.kind == kernel::Parts::Scatter) {
    emitScatter(code, parts.main);
  } else {
    emitElementwise(code, parts.main);
  }
  kernel::Parts::erase(body);
  kernel::expandTranscendentals(function);
}

/// The kernel itself becomes the first CPU's variant.
void lowerForEach(func::FuncOp function, ArrayRef<Cpu> cpus) {
  OpBuilder b(function);
  function->setAttr(rt::kRolesAttribute, b.getStringAttr(kernel::rolesOf(function)));
  SmallVector<func::FuncOp> variants{function};
  SmallVector<Attribute> names;
  while (variants.size() < cpus.size()) {
    auto copy = cast<func::FuncOp>(b.clone(*function));
    copy.setName((function.getName() + ".v" + Twine(variants.size())).str());
    variants.push_back(copy);
  }
  for (auto [number, variant] : llvm::enumerate(variants)) {
    lower(variant, cpus[number]);
    variant->setAttr(rt::kVariantAttribute, b.getI64IntegerAttr(static_cast<int64_t>(number)));
    names.push_back(variant.getSymNameAttr());
  }
  if (cpus.size() > 1)
    function->setAttr(rt::kVariantsAttribute, b.getArrayAttr(names));
}

struct LinalgToCpu : impl::LinalgToCpuBase<LinalgToCpu> {
  using LinalgToCpuBase::LinalgToCpuBase;

  void runOnOperation() override {
    llvm::Expected<std::vector<Cpu>> target = Cpu::allNamed(cpu);
    if (!target) {
      getOperation().emitError(llvm::toString(target.takeError()));
      return signalPassFailure();
    }
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (function->hasAttr(rt::kKernelAttribute))
        lowerForEach(function, *target);
  }
};

} // namespace
} // namespace quench::cpu
