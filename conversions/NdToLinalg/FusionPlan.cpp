#include "conversions/NdToLinalg/FusionPlan.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench::lowering {

constexpr int kLargestKernel = 96, kLargestCheap = 16;

static bool isView(Operation *op) { return isa<nd::ViewOp, nd::CastOp>(op); }

/// Whether the user reads the operand point by point, and so can compute it instead.
static bool isFusable(OpOperand &use) {
  if (isa<nd::GatherOp, nd::CopyOp>(use.getOwner()))
    return use.getOperandNumber() > 0;
  return isa<nd::MapOp, nd::ReduceOp, nd::PadOp, nd::ConcatOp>(use.getOwner());
}

static SmallVector<OpFoldResult> sizesOf(nd::SizedOp op) {
  return getMixedValues(nd::typeOf(op->getResult(0)).getShape(), op.getSizes(), op->getContext());
}

/// Whether the view only reorders dimensions, and adds or drops ones of size 1.
static bool isOneToOne(nd::ViewOp view) {
  auto source = view.getSource().getDefiningOp<nd::SizedOp>();
  if (!source)
    return false;
  SmallVector<OpFoldResult> sizes = sizesOf(view);
  OpFoldResult one = Builder(view).getI64IntegerAttr(1);
  for (auto [index, size] : llvm::zip(view.getMap().getResults(), sizesOf(source))) {
    auto dimension = dyn_cast<AffineDimExpr>(index);
    if (!isEqualConstantIntOrValue(
            size, dimension ? std::exchange(sizes[dimension.getPosition()], one) : one))
      return false;
  }
  return llvm::all_of(sizes, isOneInteger);
}

/// Whether the view is likely to show elements several times, as broadcasts and windows do.
static bool repeats(nd::ViewOp view) {
  SmallVector<int> walkers(view.getMap().getNumResults());
  for (auto [dimension, size] : llvm::enumerate(view.getType().getShape())) {
    if (size != 1 && !view.getMap().isFunctionOfDim(dimension))
      return true;
    for (auto [index, count] : llvm::zip(view.getMap().getResults(), walkers))
      if (size != 1 && index.isFunctionOfDim(dimension) && ++count > 1)
        return true;
  }
  return false;
}

ValueRange FusionPlan::strideSources(Operation *op) {
  auto map = dyn_cast_if_present<nd::MapOp>(op);
  if (!map || map.getDense() || map.getType().getRank() < 2)
    return {};
  return map.getFunction() == nd::Function::Like ? map.getInputs().take_front() : map.getInputs();
}

FusionPlan::FusionPlan(ModuleOp module, bool fuse) : groups(module), fuse(fuse) {
  findObservedStrides(module);
  module.walk([&](Operation *op) { findCheap(op); });
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    for (Block &block : function)
      plan(block);
}

/// Whether a reshape is a view or a copy matters only if something is written.
void FusionPlan::findObservedStrides(ModuleOp module) {
  DenseMap<AliasGroups::Group, SmallVector<Value>> sources;
  SmallVector<Value> pending;
  module.walk([&](Operation *op) {
    if (isa<nd::StrideOp>(op) || (isa<nd::ReshapeOp, nd::ContiguousOp, nd::ReinterpretOp>(op) &&
                                  groups.isWritten(op->getOperand(0))))
      pending.push_back(op->getOperand(0));
    for (Value source : strideSources(op))
      sources[groups.of(op->getResult(0))].push_back(source);
  });
  while (!pending.empty())
    if (AliasGroups::Group group = groups.of(pending.pop_back_val()); observed.insert(group).second)
      llvm::append_range(pending, sources[group]);
}

bool FusionPlan::isIgnored(OpOperand &use) const {
  auto map = dyn_cast<nd::MapOp>(use.getOwner());
  return map && map.getFunction() == nd::Function::Like && use.getOperandNumber() == 0 &&
         !hasObservedStrides(map);
}

void FusionPlan::findCheap(Operation *op) {
  if (!fuse || !isa<nd::FillOp, nd::IotaOp, nd::MapOp>(op) || groups.isWritten(op->getResult(0)))
    return;
  int size = 1;
  for (OpOperand &use : op->getOpOperands())
    if (nd::isTensor(use.get()) && !isIgnored(use))
      size += cheap.lookup_or(nd::rootOf(use.get()).getDefiningOp(), kLargestCheap);
  if (size <= kLargestCheap)
    cheap[op] = size;
}

FusionPlan::Uses FusionPlan::usesOf(Value tensor) {
  Uses uses;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    if (dead.contains(user) || isIgnored(use))
      continue;
    Uses through{.any = true};
    if (isView(user)) {
      through = usesOf(user->getResult(0));
      if (auto view = dyn_cast<nd::ViewOp>(user); view && through.place)
        through.place = {through.place->kernel, user, through.place->isOneToOne && isOneToOne(view),
                         through.place->repeats || repeats(view)};
    } else if (isFusable(use)) {
      OpOperand *kernel = isa<nd::ConcatOp>(user) ? &use : &user->getOpOperand(0);
      through.place = places.lookup_or(user, Place{kernel, kernel, !isa<nd::ReduceOp>(user)});
    } else {
      through.allFusable = false;
    }
    uses.any |= through.any;
    uses.allFusable &= through.allFusable;
    uses.agree &= through.agree && (!uses.place || !through.place ||
                                    uses.place->indexing == through.place->indexing);
    uses.place = uses.place ? uses.place : through.place;
  }
  return uses;
}

/// Whether the operation would still read the same elements at the kernel's place in the program.
bool FusionPlan::canDefer(Operation *op, const Place &place) {
  Operation *root = place.kernel->getOwner();
  if (root->getBlock() != op->getBlock())
    return false;
  Value target = nd::writtenBy(root);
  for (OpOperand &use : op->getOpOperands()) {
    if (!nd::isTensor(use.get()) || isIgnored(use))
      continue;
    Operation *write = nextWrite.lookup({op->getBlock(), groups.of(use.get())});
    if (write && write->isBeforeInBlock(root))
      return false;
    // The root's own write is harmless if each element is read just where it is written.
    if (write == root &&
        !(use.get() == target && isa<nd::MapOp>(op) && place.indexing == place.kernel))
      return false;
  }
  return true;
}

void FusionPlan::plan(Operation *op) {
  Value result = op->getResult(0);
  Uses uses = usesOf(result);
  if (!uses.any) {
    dead.insert(op);
    return;
  }
  bool needsMemory =
      !fuse || !uses.allFusable || groups.isWritten(result) || hasObservedStrides(result);
  if (cheap.contains(op)) {
    computedAtUse.insert(op);
  } else if (!needsMemory && isa<nd::MapOp, nd::GatherOp, nd::ContractOp>(op) && uses.agree) {
    Place place = uses.place.value();
    if (!place.repeats && canDefer(op, place) && ++kernelSizes[place.kernel] <= kLargestKernel &&
        (!isa<nd::ContractOp>(op) ||
         (place.isOneToOne && withContraction.insert(place.kernel).second))) {
      computedAtUse.insert(op);
      places[op] = place;
    }
  }
  if (needsMemory || !computedAtUse.contains(op))
    stored.insert(op);
}

void FusionPlan::plan(Block &block) {
  for (Operation &op : llvm::reverse(block)) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        plan(inner);
    if (nd::isFresh(&op))
      plan(&op);
    if (Value target = nd::writtenBy(&op))
      for (Operation *around = &op; !isa<func::FuncOp>(around); around = around->getParentOp())
        nextWrite[{around->getBlock(), groups.of(target)}] = around;
  }
}

} // namespace quench::lowering
