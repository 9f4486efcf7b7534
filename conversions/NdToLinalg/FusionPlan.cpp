#include "conversions/NdToLinalg/FusionPlan.h"

#include "dialects/nd/Analysis/Costs.h"
#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/nd/IR/Reuse.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace quench::lowering {

constexpr int kMaxKernelSize = 96, kMaxCheapSize = 16, kMaxWindowSize = 49, kMaxJoint = 8;
constexpr int kMaxFewTerms = 8;

static bool isView(Operation *op) { return isa<nd::ViewOp, nd::CastOp>(op); }

/// Whether the user reads the operand point by point, and so can compute it instead.
static bool isFusable(OpOperand &use) {
  if (isa<nd::GatherOp, nd::CopyOp, nd::ScatterOp>(use.getOwner()))
    return use.getOperandNumber() > 0;
  return isa<nd::MapOp, nd::ReduceOp, nd::PadOp, nd::ConcatOp>(use.getOwner());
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

static Value beforeCast(Value tensor) {
  auto map = tensor.getDefiningOp<nd::MapOp>();
  bool widensBytes = map && map.getFunction() == nd::Function::Cast &&
                     nd::typeOf(map.getInputs()[0]).getElementType().isInteger(8);
  return widensBytes ? map.getInputs()[0] : tensor;
}

/// Whether a dimension of the memory behind the tensor is walked both by one of its first `kept`
/// dimensions and by a later one.
static bool showsWindows(Value tensor, int64_t kept) {
  if (auto map = tensor.getDefiningOp<nd::MapOp>())
    return map.getFunction() == nd::Function::Mul &&
           llvm::any_of(map.getInputs(), [&](Value input) {
             return beforeCast(input).getDefiningOp<nd::ViewOp>() && showsWindows(input, kept);
           });
  enum { Kept = 1, Reduced = 2 };
  SmallVector<int> walkers;
  for (auto [d, size] : llvm::enumerate(nd::typeOf(tensor).getShape()))
    walkers.push_back(size == 1 ? 0 : std::cmp_less(d, kept) ? Kept : Reduced);
  while (auto view = beforeCast(tensor).getDefiningOp<nd::ViewOp>()) {
    // The rows of a saved tensor lie in one flat constant, and are no windows.
    if (tensor = view.getSource(); tensor.getDefiningOp<nd::ConstantOp>())
      break;
    walkers = llvm::map_to_vector(view.getMap().getResults(), [&](AffineExpr index) {
      int all = 0;
      for (auto [d, walker] : llvm::enumerate(walkers))
        all |= index.isFunctionOfDim(d) ? walker : 0;
      return all;
    });
    if (llvm::is_contained(walkers, Kept | Reduced) && walkers.size() > 1)
      return true;
  }
  return false;
}

/// How many terms each result has, or 0 if only the run knows that.
static int64_t termsOf(nd::ReduceOp op) {
  ArrayRef<int64_t> taps = op.getInput().getType().getShape().drop_front(op.getType().getRank());
  return ShapedType::isDynamicShape(taps) ? 0 : ShapedType::getNumElements(taps);
}

static bool isOverSmallWindows(nd::ReduceOp op) {
  return termsOf(op) > 0 && termsOf(op) <= kMaxWindowSize &&
         showsWindows(op.getInput(), op.getType().getRank());
}

/// Whether a vector across the rows of this tensor is likely to need a gather.
static bool needsGathers(Value tensor, int depth) {
  Operation *op = nd::rootOf(tensor).getDefiningOp();
  if (auto map = dyn_cast_if_present<nd::MapOp>(op))
    return depth > 0 &&
           llvm::any_of(map.getInputs(), [&](Value x) { return needsGathers(x, depth - 1); });
  if (auto gather = dyn_cast_if_present<nd::GatherOp>(op))
    return gather.getType().getRank() < 2 || gather.getType().getShape().back() <= kMaxFewTerms;
  return !op || !isa<nd::NdDialect>(op->getDialect());
}

/// So few terms would leave most of a vector empty.
static bool hasFewTerms(nd::ReduceOp op) {
  constexpr int kDepth = 4;
  return termsOf(op) == 1 ||
         (termsOf(op) > 0 && termsOf(op) <= kMaxFewTerms && !needsGathers(op.getInput(), kDepth));
}

static bool stacksMaps(Operation *op) {
  auto concat = dyn_cast<nd::ConcatOp>(op);
  auto isProduct = [](Value value) { return nd::rootOf(value).getDefiningOp<nd::ContractOp>(); };
  return concat && concat.getInputs().size() <= kMaxJoint &&
         llvm::all_of(concat.getInputs(), [&](Value input) {
           auto map = nd::rootOf(input).getDefiningOp<nd::MapOp>();
           return nd::typeOf(input).getShape()[concat.getDimension()] == 1 && map &&
                  llvm::none_of(map.getInputs(), [&](Value x) {
                    return x.hasOneUse() && x == nd::rootOf(x) && isProduct(x);
                  });
         });
}

FusionPlan::FusionPlan(ModuleOp module, bool fuse)
    : groups(module), observed(module, groups), fuse(fuse) {
  module.walk([&](Operation *op) {
    findCheap(op);
    if (auto reduce = dyn_cast<nd::ReduceOp>(op);
        fuse && reduce && (isOverSmallWindows(reduce) || hasFewTerms(reduce)))
      unrolled.insert(op);
    if (fuse && stacksMaps(op))
      joint.insert(op);
  });
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    for (Block &block : function)
      plan(block);
}

const void *FusionPlan::indexingAfter(const void *indexing, std::vector<const void *> step) {
  step.push_back(indexing);
  return &indexings[step];
}

FusionPlan::Place FusionPlan::placeAt(OpOperand &use) {
  Operation *user = use.getOwner();
  OpOperand *kernel = isa<nd::ConcatOp>(user) && !isJoint(user) ? &use : &user->getOpOperand(0);
  Place place =
      places.lookup_or(user, Place{kernel, kernel, !isJoint(user) && !isa<nd::ScatterOp>(user)});
  auto reduce = dyn_cast<nd::ReduceOp>(user);
  if (!reduce)
    return place;
  int64_t copies = isUnrolled(user) && !isOverSmallWindows(reduce) ? termsOf(reduce) : 1;
  return {place.kernel, indexingAfter(place.indexing, {user}), /*isOneToOne=*/false,
          /*repeats=*/false, place.copies * copies};
}

bool FusionPlan::isIgnored(OpOperand &use) const {
  auto map = dyn_cast<nd::MapOp>(use.getOwner());
  return map && use.getOperandNumber() < map.countModels() && !observed.of(map);
}

void FusionPlan::findCheap(Operation *op) {
  if (!fuse || !isa<nd::FillOp, nd::IotaOp, nd::MapOp>(op) || groups.isWritten(op->getResult(0)))
    return;
  auto map = dyn_cast<nd::MapOp>(op);
  int size = map && nd::isCostly(map.getFunction()) ? kMaxCheapSize : 1;
  for (OpOperand &use : op->getOpOperands())
    if (nd::isTensor(use.get()) && !isIgnored(use))
      size += cheap.lookup_or(nd::rootOf(use.get()).getDefiningOp(), kMaxCheapSize);
  if (size <= kMaxCheapSize)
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
      if (auto view = dyn_cast<nd::ViewOp>(user); view && through.place) {
        std::vector<const void *> step{view.getMap().getAsOpaquePointer()};
        for (Value symbol : view.getSymbols())
          step.push_back(symbol.getAsOpaquePointer());
        through.place = {through.place->kernel, indexingAfter(through.place->indexing, step),
                         through.place->isOneToOne && nd::isOneToOne(view),
                         through.place->repeats || repeats(view), through.place->copies};
      }
    } else if (isFusable(use)) {
      through.place = placeAt(use);
    } else {
      through.allFusable = false;
    }
    uses.any |= through.any;
    uses.allFusable &= through.allFusable;
    uses.agree &= through.agree && (!uses.place || !through.place ||
                                    uses.place->indexing == through.place->indexing);
    if (uses.place && through.place) {
      uses.place->isOneToOne &= through.place->isOneToOne;
      uses.place->repeats |= through.place->repeats;
    }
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
    if (write == root && !(isa<nd::CopyOp>(root) && use.get() == target && isa<nd::MapOp>(op) &&
                           place.indexing == place.kernel))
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
  bool needsMemory = !fuse || !uses.allFusable || groups.isWritten(result) || observed.of(result);
  if (cheap.contains(op)) {
    computedAtUse.insert(op);
  } else if (!needsMemory && (isa<nd::MapOp, nd::GatherOp, nd::ContractOp>(op) || isUnrolled(op)) &&
             uses.agree) {
    Place place = uses.place.value();
    // What a window's taps are made of must still fit after the reduction itself.
    int largest = isUnrolled(op) ? kMaxKernelSize / 2 : kMaxKernelSize;
    if (!place.repeats && canDefer(op, place) &&
        (kernelSizes[place.kernel] += place.copies) <= largest &&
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
    // A read that came after such a copy would keep it from taking over the memory.
    if (Value target = op.hasAttr(nd::kReusesAttribute) ? op.getOperand(0) : nd::writtenBy(&op))
      for (Operation *around = &op; !isa<func::FuncOp>(around); around = around->getParentOp())
        nextWrite[{around->getBlock(), groups.of(target)}] = around;
  }
}

} // namespace quench::lowering
