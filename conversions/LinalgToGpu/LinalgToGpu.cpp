// Replaces each kernel by functions of the gpu dialect, and by functions that tell the host how
// many blocks each of those needs.
#include "conversions/KernelCode/Roles.h"
#include "conversions/KernelCode/Transcendentals.h"
#include "conversions/LinalgToGpu/GridCode.h"
#include "conversions/Passes.h"
#include "dialects/rt/Rt.h"
#include "lib/Runtime/Gpu/Grids.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

namespace quench {
#define GEN_PASS_DEF_LINALGTOGPU
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::grid {
namespace {

/// The driver takes 4 KB of parameters.
constexpr unsigned kMostArguments = 511;

struct LinalgToGpu : impl::LinalgToGpuBase<LinalgToGpu> {
  using LinalgToGpuBase::LinalgToGpuBase;

  /// Copies the kernel into the block, and hands `use` the schedule of this number, if there is
  /// one.
  bool instantiate(func::FuncOp kernel, Block &body, size_t number,
                   function_ref<void(GridCode &, Schedule &)> use) {
    auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), &body);
    IRMapping values;
    for (auto [own, given] : llvm::zip(kernel.getArguments(), body.getArguments()))
      values.map(own, own.getType() == given.getType()
                          ? Value(given)
                          : b.create<arith::TruncIOp>(own.getType(), given));
    for (Operation &op : kernel.front().without_terminator())
      b.clone(op, values);
    GridCode code(b);
    Parts parts(body);
    Schedules all = parts.kind == Parts::Contraction ? scheduleContraction(code, parts, tf32)
                    : parts.kind == Parts::Reduction ? scheduleReduction(code, parts)
                                                     : scheduleElements(code, parts);
    if (number < all.size())
      use(code, *all[number]);
    Parts::erase(body);
    return number < all.size();
  }

  int64_t emitGrid(func::FuncOp kernel, size_t number, StringRef name, OpBuilder &onGpu) {
    SmallVector<Type> types(kernel.getArgumentTypes());
    llvm::replace(types, Type(onGpu.getI1Type()), Type(onGpu.getI64Type()));
    types.push_back(MemRefType::get(runtime::kScratchBytes, onGpu.getI8Type()));
    auto function =
        onGpu.create<gpu::GPUFuncOp>(kernel.getLoc(), name, onGpu.getFunctionType(types, {}));
    function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), onGpu.getUnitAttr());
    int64_t sharedBytes = 0;
    instantiate(kernel, function.front(), number, [&](GridCode &code, Schedule &schedule) {
      function.setKnownBlockSize(ArrayRef<int32_t>{static_cast<int32_t>(schedule.threads()), 1, 1});
      schedule.emit();
      code.b.create<gpu::ReturnOp>();
      sharedBytes = code.sharedBytes;
    });
    kernel::expandTranscendentals(function);
    return sharedBytes;
  }

  void lower(func::FuncOp kernel, OpBuilder &onGpu) {
    OpBuilder b(kernel);
    SmallVector<Attribute> grids;
    for (size_t number = 0, isLeft = true; isLeft; ++number) {
      auto counter = b.create<func::FuncOp>(
          kernel.getLoc(), "blocks", b.getFunctionType(kernel.getArgumentTypes(), b.getI64Type()));
      counter.setPrivate();
      counter->setAttr(rt::kKernelAttribute, b.getUnitAttr());
      std::string name;
      isLeft = instantiate(
          kernel, *counter.addEntryBlock(), number, [&](GridCode &code, Schedule &schedule) {
            Value blocks = code.min(schedule.pieces(), code.index(kMostBlocks));
            if (isConstantIntValue(blocks, 0))
              return;
            code.b.create<func::ReturnOp>(
                code.b.createOrFold<arith::IndexCastOp>(b.getI64Type(), blocks));
            name = kernel.getName().str() + "_" + schedule.name();
            counter.setName(name + ".blocks");
            grids.push_back(b.getDictionaryAttr(
                {{"name", b.getStringAttr(name)},
                 {"threads", b.getI64IntegerAttr(schedule.threads())},
                 {"shared_bytes", b.getI64IntegerAttr(emitGrid(kernel, number, name, onGpu))},
                 {"needs_warp_groups", b.getI64IntegerAttr(0)},
                 {"replaces", b.getI64IntegerAttr(0)},
                 {"blocks", counter.getSymNameAttr()}}));
          });
      if (name.empty())
        counter.erase();
    }
    kernel->setAttr(rt::kGridsAttribute, b.getArrayAttr(grids));
    kernel->setAttr(rt::kRolesAttribute, b.getStringAttr(quench::kernel::rolesOf(kernel)));
    kernel.eraseBody();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto onGpu = OpBuilder::atBlockEnd(module.getBody());
    onGpu.setInsertionPointToEnd(
        onGpu.create<gpu::GPUModuleOp>(module.getLoc(), "grids").getBody());
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (!function->hasAttr(rt::kKernelAttribute))
        continue;
      if (function.getNumArguments() > kMostArguments) {
        function.emitError("this needs a kernel with more arguments than a GPU takes; try -O0");
        return signalPassFailure();
      }
      lower(function, onGpu);
    }
  }
};

} // namespace
} // namespace quench::grid
