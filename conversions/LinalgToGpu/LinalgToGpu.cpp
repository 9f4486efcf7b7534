// Replaces each kernel by functions of the gpu dialect, and by functions that tell the host how
// many blocks each of those needs.
#include "conversions/KernelCode/Transcendentals.h"
#include "conversions/LinalgToGpu/Points.h"
#include "conversions/LinalgToGpu/Schedules.h"
#include "conversions/Passes.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Abi/Layout.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringSwitch.h"

namespace quench {
#define GEN_PASS_DEF_LINALGTOGPU
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::grid {
namespace {

/// The driver takes 4 KB of parameters.
constexpr unsigned kMaxArguments = 511;
/// The blocks of a wide grid take their pieces in turn, so no size exceeds the driver's limit.
constexpr int64_t kMaxWideBlocks = 1 << 16;

/// A form, and the stages that it runs.
struct Grid {
  Form form;
  size_t first, count;

  bool covers(const Grid &other) const {
    return first <= other.first && other.first + other.count <= first + count;
  }
};

/// Whether all counts and offsets fit 32 bits, with room for a last step past their end.
Value fitsNarrowGrid(GridCode &code, Stages stages) {
  constexpr int64_t kLimit = 1 << 30;
  Value all = code.truth(true);
  auto bounded = [&](Value number) {
    all = code.both(all, code.isLess(number, kLimit));
    return number;
  };
  auto magnitude = [&](Value x) { return bounded(code.max(x, code.subtract(code.index(0), x))); };
  auto bound = [&](Value memref) {
    if (!memref.getDefiningOp<memref::ReinterpretCastOp>())
      return;
    View view = code.viewOf(memref);
    Value count = code.index(1), reach = magnitude(view.offset);
    for (auto [size, stride] : llvm::zip_equal(view.sizes, view.strides))
      if (!isConstantIntValue(size, runtime::kMaxSize)) { // That of a gather's source.
        count = bounded(code.multiply(code.max(bounded(size), code.index(1)), count));
        reach = code.add(code.multiply(size, magnitude(stride)), reach);
      }
    bounded(reach);
  };
  for (const Parts &stage : stages)
    for (linalg::GenericOp generic : {stage.main, stage.epilogue})
      if (generic)
        generic->walk([&](Operation *op) { llvm::for_each(op->getOperands(), bound); });
  return all;
}

/// A matmul whose grid has further blocks for stages that do not depend on it.
class WithSideStages : public Schedule {
public:
  WithSideStages(GridCode &code, Stages stages, const Form &matmul)
      : code(code), main(matmul.make(code, stages.take_back())),
        side(scheduleElements(code, stages.drop_back(), matmul.threads, /*steps=*/16)) {}

  Value suits() override { return main->suits(); }
  Value pieces() override { return code.add(main->pieces(), side->pieces()); }
  void emit(Value piece) override {
    Value count = main->pieces();
    code.branch(
        code.isLess(piece, count), [&] { main->emit(piece); },
        [&] { side->emit(code.subtract(piece, count)); });
  }

private:
  GridCode &code;
  std::unique_ptr<Schedule> main, side;
};

struct LinalgToGpu : impl::LinalgToGpuBase<LinalgToGpu> {
  using LinalgToGpuBase::LinalgToGpuBase;

  LogicalResult readTuning() {
    for (StringRef setting : llvm::split(schedule, ',')) {
      auto [name, number] = setting.split('=');
      int64_t *field = llvm::StringSwitch<int64_t *>(name)
                           .Case("rows", &tuning.rows)
                           .Case("columns", &tuning.columns)
                           .Case("k", &tuning.k)
                           .Case("stages", &tuning.stages)
                           .Case("splits", &tuning.splits)
                           .Case("blocks", &tuning.blocks)
                           .Case("wide", &tuning.wide)
                           .Case("warp_groups", &tuning.warpGroups)
                           .Case("synchronous", &tuning.synchronous)
                           .Default(nullptr);
      if (!setting.empty() && (!field || number.getAsInteger(10, *field) || *field < 0))
        return getOperation().emitError("the GPU's schedule has no setting '") << setting << "'";
    }
    if (!tuning.isPossible())
      return getOperation().emitError(
          "the GPU's schedule takes 64 or 128 rows, 64, 128 or 256 columns, a K of 16 or 32, "
          "and 3 to 8 stages");
    return success();
  }

  Forms formsOf(Stages stages) {
    if (stages.front().kind == StageKind::Matmul)
      return matmulForms(stages.front(), tf32, tuning);
    if (stages.back().kind == StageKind::Matmul) {
      Forms forms = formsOf(stages.back());
      for (Form &form : forms)
        form.make = making<WithSideStages>(form);
      return forms;
    }
    if (stages.size() > 1 && stages.front().rowLoops)
      return rowForms();
    return stages.front().kind == StageKind::Reduction ? reductionForms() : elementForms();
  }

  std::vector<Grid> gridsOf(Stages stages) {
    std::vector<Grid> grids;
    auto add = [&](size_t first, size_t count) {
      for (Form &form : formsOf(stages.slice(first, count)))
        if (!form.isNarrow || !tuning.wide)
          grids.push_back({std::move(form), first, count});
    };
    add(0, stages.size());
    if (stages.front().kind != StageKind::Matmul && stages.front().rowLoops)
      for (size_t first = 0; first < stages.size(); ++first)
        add(first, 1);
    return grids;
  }

  /// Copies the kernel into the block, for `use` to replace its stages.
  static void instantiate(func::FuncOp kernel, Block &body, const Grid &grid,
                          function_ref<void(GridCode &, Stages)> use) {
    auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), &body);
    IRMapping values;
    for (auto [own, given] : llvm::zip(kernel.getArguments(), body.getArguments())) {
      Value value = given;
      if (isa<LLVM::LLVMPointerType>(given.getType()))
        value = b.create<UnrealizedConversionCastOp>(own.getType(), value).getResult(0);
      else if (own.getType() != given.getType())
        value = b.create<arith::TruncIOp>(own.getType(), value);
      values.map(own, value);
    }
    for (Operation &op : kernel.front().without_terminator())
      b.clone(op, values);
    GridCode code(b, grid.form.isNarrow);
    use(code, ArrayRef(Parts::stagesOf(body)).slice(grid.first, grid.count));
    Parts::erase(body);
  }

  /// Gives the bytes of shared memory that it needs.
  static int64_t emitGrid(func::FuncOp kernel, const Grid &grid, StringRef name, OpBuilder &onGpu) {
    Type pointer = onGpu.getType<LLVM::LLVMPointerType>(kGlobalMemory);
    auto types = llvm::map_to_vector(kernel.getArgumentTypes(), [&](Type type) {
      return isa<MemRefType>(type) ? pointer : type.isInteger(1) ? onGpu.getI64Type() : type;
    });
    types.push_back(pointer);
    auto function =
        onGpu.create<gpu::GPUFuncOp>(kernel.getLoc(), name, onGpu.getFunctionType(types, {}));
    function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), onGpu.getUnitAttr());
    function.setKnownBlockSize(ArrayRef<int32_t>{static_cast<int32_t>(grid.form.threads), 1, 1});
    if (grid.form.isNarrow)
      function->setAttr(kernel::kNarrowAttribute, onGpu.getUnitAttr());
    if (grid.form.minBlocks)
      function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                        onGpu.getI64IntegerAttr(grid.form.minBlocks));
    int64_t sharedBytes = 0;
    instantiate(kernel, function.front(), grid, [&](GridCode &code, Stages stages) {
      for (const Parts &stage : stages)
        lowerIndexedAccesses(code, stage.epilogue ? stage.epilogue : stage.main);
      std::unique_ptr<Schedule> schedule = grid.form.make(code, stages);
      Value block = code.b.create<gpu::BlockIdOp>(gpu::Dimension::x);
      if (grid.form.isNarrow)
        schedule->emit(block);
      else
        code.loop(block, schedule->pieces(), code.index(kMaxWideBlocks), [&](Value piece) {
          schedule->emit(piece);
          if (code.sharedBytes)
            code.barrier();
        });
      code.b.create<gpu::ReturnOp>();
      sharedBytes = code.sharedBytes;
    });
    kernel::expandTranscendentals(function);
    return sharedBytes;
  }

  /// Gives whether the grid suits all arguments or none, if that is known.
  static std::optional<int64_t> emitCounter(func::FuncOp kernel, const Grid &grid,
                                            func::FuncOp counter) {
    std::optional<int64_t> isCertain;
    instantiate(kernel, *counter.addEntryBlock(), grid, [&](GridCode &code, Stages stages) {
      std::unique_ptr<Schedule> schedule = grid.form.make(code, stages);
      Value suits = schedule->suits(), blocks = schedule->pieces();
      if (grid.form.isNarrow)
        suits = code.both(suits, fitsNarrowGrid(code, stages));
      else
        blocks = code.min(blocks, code.index(kMaxWideBlocks));
      isCertain = getConstantIntValue(suits);
      code.b.create<func::ReturnOp>(code.b.createOrFold<arith::IndexCastOp>(
          code.b.getI64Type(), code.select(suits, blocks, code.index(0))));
    });
    return isCertain;
  }

  void lower(func::FuncOp kernel, OpBuilder &onGpu) {
    OpBuilder b(kernel);
    std::vector<Grid> all = gridsOf(Parts::stagesOf(kernel.front()));
    struct Kept {
      const Grid *grid;
      func::FuncOp counter;
      std::string name;
      int64_t sharedBytes;
    };
    std::vector<Kept> kept;
    const Grid *certain = nullptr;
    for (const Grid &grid : all) {
      if (certain && certain->covers(grid))
        continue;
      std::string name = kernel.getName().str() + "_";
      if (grid.count < all[0].count)
        name += "stage" + std::to_string(grid.first) + "_";
      name += grid.form.name;
      auto counter =
          b.create<func::FuncOp>(kernel.getLoc(), name + ".blocks",
                                 b.getFunctionType(kernel.getArgumentTypes(), b.getI64Type()));
      counter.setPrivate();
      counter->setAttr(rt::kKernelAttribute, b.getUnitAttr());
      std::optional<int64_t> suits = emitCounter(kernel, grid, counter);
      if (suits == 0) {
        counter.erase();
        continue;
      }
      if (suits && !grid.form.needsWarpGroups)
        certain = &grid;
      kept.push_back({&grid, counter, name, emitGrid(kernel, grid, name, onGpu)});
    }
    SmallVector<Attribute> grids;
    for (const Kept &each : kept) {
      const Form &form = each.grid->form;
      int64_t replaces =
          llvm::count_if(llvm::drop_begin(kept, grids.size() + 1),
                         [&](const Kept &later) { return each.grid->covers(*later.grid); });
      grids.push_back(b.getAttr<quench::kernel::GridAttr>(
          b.getStringAttr(each.name), FlatSymbolRefAttr::get(each.counter), form.threads,
          each.sharedBytes, form.needsWarpGroups, replaces));
    }
    kernel->setAttr(quench::kernel::kGridsAttribute, b.getArrayAttr(grids));
    kernel.eraseBody();
  }

  void runOnOperation() override {
    if (failed(readTuning()))
      return signalPassFailure();
    ModuleOp module = getOperation();
    if (!kernel::isForGpu(module)) {
      module.emitError("linalg-to-gpu needs a GPU for its target");
      return signalPassFailure();
    }
    tf32 = kernel::targetOf(module).tf32;
    auto onGpu = OpBuilder::atBlockEnd(module.getBody());
    onGpu.setInsertionPointToEnd(
        onGpu.create<gpu::GPUModuleOp>(module.getLoc(), "grids").getBody());
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (!function->hasAttr(rt::kKernelAttribute))
        continue;
      if (function.getNumArguments() > kMaxArguments) {
        function.emitError("this needs a kernel with more arguments than a GPU takes; try -O0");
        return signalPassFailure();
      }
      lower(function, onGpu);
    }
  }

  Tuning tuning;
  bool tf32 = false;
};

} // namespace
} // namespace quench::grid
