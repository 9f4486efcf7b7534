// Decides which tensors get memory. A fused operation is computed inside the kernel of its one
// consumer, where that stands in the program. Every other new tensor, and every write, is the root
// of a kernel.
#include "dialects/kernel/IR/Kernel.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/Analysis/Costs.h"
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/nd/IR/Reuse.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_PLANFUSION
#include "dialects/kernel/Transforms/Passes.h.inc"

constexpr int kMaxKernelSize = 96, kMaxCheapSize = 16, kMaxWindowSize = 49, kMaxJoint = 8;
constexpr int kMaxFewTerms = 8;

static bool isView(Operation *op) { return isa<nd::ViewOp, nd::CastOp>(op); }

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
    // The rows of a weight lie in one flat constant, and are no windows.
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
  auto isMatmul = [](Value value) { return nd::rootOf(value).getDefiningOp<nd::ContractOp>(); };
  return concat && concat.getInputs().size() <= kMaxJoint &&
         llvm::all_of(concat.getInputs(), [&](Value input) {
           auto map = nd::rootOf(input).getDefiningOp<nd::MapOp>();
           return nd::typeOf(input).getShape()[concat.getDimension()] == 1 && map &&
                  llvm::none_of(map.getInputs(), [&](Value x) {
                    return x.hasOneUse() && x == nd::rootOf(x) && isMatmul(x);
                  });
         });
}

static bool isUnrolled(Operation *op) { return op->hasAttr(kUnrolledAttribute); }
static bool isJoint(Operation *op) { return op->hasAttr(kJointAttribute); }

static void setFusion(Operation *op, Fusion fusion) {
  op->setAttr(kFusionAttribute, FusionAttr::get(op->getContext(), fusion));
}

namespace {

class FusionPlan {
public:
  explicit FusionPlan(ModuleOp module) : groups(module), observed(module, groups) {}
  void run(ModuleOp module);

private:
  /// Where, and under which indexing, a kernel reads a tensor.
  struct Site {
    OpOperand *kernel;    ///< The first operand of the root, or its own for a concatenation.
    const void *indexing; ///< Equal for equal chains of views; at first, the kernel.
    bool isOneToOne = true, repeats = false;
    int64_t copies = 1; ///< Of its code, in an unrolled reduction.
  };
  struct Uses {
    bool any = false, allFusable = true, agree = true;
    std::optional<Site> site;
  };

  /// The indexing that a step with this description leads to.
  const void *indexingAfter(const void *indexing, std::vector<const void *> step);
  Site siteOf(OpOperand &use);
  void findCheap(Operation *op);
  void plan(Block &block);
  void plan(Operation *op);
  Uses usesOf(Value tensor);
  bool isIgnored(OpOperand &use) const;
  bool canDefer(Operation *op, const Site &site);

  Operation *readerOfWindows(nd::PadOp pad);

  const AliasGroups groups;
  const ObservedStrides observed;
  std::map<std::vector<const void *>, char> indexings;
  DenseMap<Operation *, int> cheap; ///< Reads no memory; with its operation count.
  DenseMap<Operation *, Site> sites;
  DenseMap<OpOperand *, int64_t> kernelSizes;
  DenseSet<OpOperand *> withMatmul, withCostlyWork;
  /// For each block, the first write to each group after the operation that is being planned.
  DenseMap<std::pair<Block *, AliasGroups::Group>, Operation *> nextWrite;
  DenseMap<Block *, Operation *> nextWriteToAny;
  SmallVector<nd::PadOp> bandable;
};

struct PlanFusion : impl::PlanFusionBase<PlanFusion> {
  void runOnOperation() override { FusionPlan(getOperation()).run(getOperation()); }
};

} // namespace

void FusionPlan::run(ModuleOp module) {
  Attribute unit = UnitAttr::get(module.getContext());
  module.walk([&](Operation *op) {
    findCheap(op);
    if (auto reduce = dyn_cast<nd::ReduceOp>(op);
        reduce && (isOverSmallWindows(reduce) || hasFewTerms(reduce)))
      op->setAttr(kUnrolledAttribute, unit);
    if (stacksMaps(op))
      op->setAttr(kJointAttribute, unit);
  });
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    for (Block &block : function)
      plan(block);
  // Costly work before the padding writes straight into it, as bands would compute their edges
  // twice.
  for (nd::PadOp pad : bandable)
    if (OpOperand *kernel = &pad.getInputMutable();
        !withMatmul.contains(kernel) && !withCostlyWork.contains(kernel) && !isForGpu(module))
      setFusion(pad, Fusion::Banded);
}

/// The root of the one kernel that reads the padding, as a convolution or a pooling does.
Operation *FusionPlan::readerOfWindows(nd::PadOp pad) {
  Operation *op = pad;
  while (op->hasOneUse() && isView(*op->user_begin()))
    op = *op->user_begin();
  if (!op->hasOneUse() || op == pad)
    return nullptr;
  OpOperand &use = *op->use_begin();
  Operation *user = use.getOwner();
  if (isa<nd::MapOp>(user) && isComputedAtUse(user) && user->hasOneUse() &&
      isUnrolled(*user->user_begin()))
    user = *user->user_begin();
  bool isMatmul = isa<nd::ContractOp>(user) && use.getOperandNumber() == 0 &&
                  getElementTypeOrSelf(use.get()).isFloat();
  if (!isMatmul && !(isUnrolled(user) && isOverSmallWindows(cast<nd::ReduceOp>(user))))
    return nullptr;
  auto site = sites.find(user);
  return site == sites.end() ? user : site->second.kernel->getOwner();
}

const void *FusionPlan::indexingAfter(const void *indexing, std::vector<const void *> step) {
  step.push_back(indexing);
  return &indexings[step];
}

FusionPlan::Site FusionPlan::siteOf(OpOperand &use) {
  Operation *user = use.getOwner();
  OpOperand *kernel = isa<nd::ConcatOp>(user) && !isJoint(user) ? &use : &user->getOpOperand(0);
  Site site =
      sites.lookup_or(user, Site{kernel, kernel, !isJoint(user) && !isa<nd::ScatterOp>(user)});
  auto reduce = dyn_cast<nd::ReduceOp>(user);
  if (!reduce)
    return site;
  int64_t copies = isUnrolled(user) && !isOverSmallWindows(reduce) ? termsOf(reduce) : 1;
  return {site.kernel, indexingAfter(site.indexing, {user}), /*isOneToOne=*/false,
          /*repeats=*/false, site.copies * copies};
}

bool FusionPlan::isIgnored(OpOperand &use) const {
  auto map = dyn_cast<nd::MapOp>(use.getOwner());
  return map && use.getOperandNumber() < map.countModels() && !observed.of(map);
}

void FusionPlan::findCheap(Operation *op) {
  if (!isa<nd::FillOp, nd::IotaOp, nd::MapOp>(op) || groups.isWritten(op->getResult(0)))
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
    if (fusionOf(user) == Fusion::Unused || isIgnored(use))
      continue;
    Uses through{.any = true};
    if (isView(user)) {
      through = usesOf(user->getResult(0));
      if (auto view = dyn_cast<nd::ViewOp>(user); view && through.site) {
        std::vector<const void *> step{view.getMap().getAsOpaquePointer()};
        for (Value symbol : view.getSymbols())
          step.push_back(symbol.getAsOpaquePointer());
        through.site = {through.site->kernel, indexingAfter(through.site->indexing, step),
                        through.site->isOneToOne && nd::isOneToOne(view),
                        through.site->repeats || repeats(view), through.site->copies};
      }
    } else if (isFusable(use)) {
      through.site = siteOf(use);
    } else {
      through.allFusable = false;
    }
    uses.any |= through.any;
    uses.allFusable &= through.allFusable;
    uses.agree &= through.agree &&
                  (!uses.site || !through.site || uses.site->indexing == through.site->indexing);
    if (uses.site && through.site) {
      uses.site->isOneToOne &= through.site->isOneToOne;
      uses.site->repeats |= through.site->repeats;
    }
    uses.site = uses.site ? uses.site : through.site;
  }
  return uses;
}

/// Whether the operation would still read the same elements at the kernel's position in the
/// program.
bool FusionPlan::canDefer(Operation *op, const Site &site) {
  Operation *root = site.kernel->getOwner();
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
                           site.indexing == site.kernel))
      return false;
  }
  return true;
}

void FusionPlan::plan(Operation *op) {
  Value result = op->getResult(0);
  Uses uses = usesOf(result);
  if (!uses.any)
    return setFusion(op, Fusion::Unused);
  bool isSeen = groups.isWritten(result) || observed.of(result);
  bool needsMemory = !uses.allFusable || isSeen;
  if (cheap.contains(op))
    return setFusion(op, needsMemory ? Fusion::Duplicated : Fusion::Fused);
  if (auto pad = dyn_cast<nd::PadOp>(op)) {
    Operation *reader = isSeen ? nullptr : readerOfWindows(pad);
    Operation *write = nextWriteToAny.lookup(op->getBlock());
    if (reader && reader->getBlock() == op->getBlock() &&
        (!write || reader->isBeforeInBlock(write)))
      bandable.push_back(pad);
  }
  if (needsMemory || !uses.agree ||
      (!isa<nd::MapOp, nd::GatherOp, nd::ContractOp>(op) && !isUnrolled(op)))
    return;
  Site site = uses.site.value();
  // What a window's taps are made of must still fit after the reduction itself.
  int limit = isUnrolled(op) ? kMaxKernelSize / 2 : kMaxKernelSize;
  if (isJoint(site.kernel->getOwner())) // It stands for several kernels.
    limit *= 3;
  if (site.repeats || !canDefer(op, site) || (kernelSizes[site.kernel] += site.copies) > limit ||
      (isa<nd::ContractOp>(op) && !(site.isOneToOne && withMatmul.insert(site.kernel).second)))
    return;
  setFusion(op, Fusion::Fused);
  sites[op] = site;
  if (auto map = dyn_cast<nd::MapOp>(op);
      map ? nd::isCostly(map.getFunction())
          : isUnrolled(op) && isOverSmallWindows(cast<nd::ReduceOp>(op)))
    withCostlyWork.insert(site.kernel);
}

void FusionPlan::plan(Block &block) {
  for (Operation &op : llvm::reverse(block)) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        plan(inner);
    if (nd::isNewTensor(&op))
      plan(&op);
    // A read that came after such a copy would keep it from taking over the memory.
    if (Value target = op.hasAttr(nd::kReusesAttribute) ? op.getOperand(0) : nd::writtenBy(&op))
      for (Operation *around = &op; !isa<func::FuncOp>(around); around = around->getParentOp())
        nextWrite[{around->getBlock(), groups.of(target)}] = nextWriteToAny[around->getBlock()] =
            around;
  }
}

} // namespace quench::kernel
