#include "conversions/NdToLinalg/StageFusion.h"

#include "conversions/NdToLinalg/SharedRows.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::lowering {
namespace {

/// Whether a launch may be put off until after the operation. What is left of nd makes no code.
bool leavesElementsAlone(Operation *op) {
  if (auto call = dyn_cast<rt::CallOp>(op))
    return llvm::is_contained(
        {"new_list", "new_tuple", "get_item", "length", "layout", "result_layout"},
        call.getService());
  return isa<nd::NdDialect>(op->getDialect()) || isa<rt::AllocateOp, rt::AliasOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op));
}

/// An error's message might then show it.
bool boxesTensor(Operation *op) {
  return isa<rt::BoxOp>(op) && llvm::any_of(op->getOperands(), nd::isTensor);
}

/// Whether it does nothing but raise, under some condition.
bool isCheck(Operation *op) {
  auto onlyRaises = [](Operation *inner) {
    auto call = dyn_cast<rt::CallOp>(inner);
    bool does = isa<scf::IfOp, scf::YieldOp, rt::RaiseOp>(inner) || leavesElementsAlone(inner) ||
                (call && call.getService() == "format");
    return does && !boxesTensor(inner) ? WalkResult::advance() : WalkResult::interrupt();
  };
  return isa<scf::IfOp>(op) && !op->walk<WalkOrder::PreOrder>(onlyRaises).wasInterrupted();
}

/// How many of the first stages may all be put off until the last of them. One may pass a check
/// only if an error would leave its result unseen.
size_t countNeighbours(ArrayRef<Stage> stages) {
  DenseSet<Value> unseen;
  for (Operation *op = stages[0].anchor->getPrevNode();
       op && leavesElementsAlone(op) && !boxesTensor(op); op = op->getPrevNode())
    if (isa<rt::AllocateOp>(op))
      unseen.insert(op->getResult(0));
  size_t count = 0;
  bool isSeen = false;
  for (Operation *op = stages[0].anchor; op && count < stages.size(); op = op->getNextNode()) {
    if (op == stages[count].anchor)
      isSeen |= !unseen.contains(stages[count++].kernel.target);
    else if (isa<rt::AllocateOp>(op))
      unseen.insert(op->getResult(0));
    else if (boxesTensor(op))
      isSeen = true;
    else if (!leavesElementsAlone(op) && (isSeen || !isCheck(op)))
      break;
  }
  return count;
}

/// A GPU takes only so many arguments, and all of a kernel's tensors are live at once.
bool fitOneKernel(ArrayRef<Stage> stages) {
  constexpr size_t kMaxStages = 12, kMaxArguments = 500;
  size_t arguments = 0;
  for (const Stage &stage : stages) {
    const Kernel &kernel = stage.kernel;
    size_t perTensor = kernel.sizes.size() + 2;
    arguments += (kernel.otherResults.size() + 2) * perTensor;
    arguments += 2 * (stage.operands.left.sizes.size() + stage.operands.panels.sizes.size());
    for (const Term &term : kernel.terms)
      arguments += term.kind == Term::Map ? 0 : std::max(perTensor, term.strides.size() + 2);
  }
  return stages.size() <= kMaxStages && arguments <= kMaxArguments;
}

/// Groups stages that are all neighbours.
class Fusion {
public:
  Fusion(MayAlias mayAlias, std::vector<ArrayRef<Stage>> &groups)
      : mayAlias(mayAlias), groups(groups) {}

  void run(MutableArrayRef<Stage> stages) {
    while (!stages.empty()) {
      size_t seed = 0;
      while (seed < stages.size() && stages[seed].kind == Stage::Elementwise)
        ++seed;
      size_t first = seed, end = std::min(seed + 1, stages.size());
      if (seed < stages.size() && stages[seed].kind == Stage::Reduction)
        std::tie(first, end) = aroundReduction(stages, seed);
      else if (seed < stages.size())
        std::tie(first, end) = aroundProduct(stages, seed);
      sideBySide(stages.take_front(first));
      if (first < end)
        groups.push_back(stages.slice(first, end - first));
      stages = stages.drop_front(end);
    }
  }

private:
  using Span = std::pair<size_t, size_t>;

  Span aroundReduction(MutableArrayRef<Stage> stages, size_t seed) {
    size_t first = seed, end = seed + 1;
    stages[seed].rows = stages[seed].order;
    auto joins = [&](size_t next) {
      Stage &stage = stages[next];
      if (stage.kind == Stage::Product ||
          !fitOneKernel(stages.slice(std::min(first, next), end - first + 1)) ||
          (stage.kind == Stage::Reduction && stage.keepsInnermost != stages[seed].keepsInnermost))
        return false;
      stage.rows = rowsSharedWith(stages.slice(first, end - first), stage, mayAlias);
      return stage.rows.has_value();
    };
    while (end < stages.size() && joins(end))
      ++end;
    while (first > 0 && joins(first - 1))
      --first;
    if (end - first == 1)
      stages[seed].rows.reset();
    return {first, end};
  }

  Span aroundProduct(MutableArrayRef<Stage> stages, size_t seed) {
    size_t first = seed;
    while (first > 0 && stages[seed].whole && stages[first - 1].whole == stages[seed].whole &&
           isFill(stages[first - 1]) && fitOneKernel(stages.slice(first - 1, seed - first + 2)) &&
           areIndependent(stages[first - 1], stages[seed], mayAlias))
      --first;
    // Outside loops, a product is likely to be large, and its threads too few for further stages.
    if (first < seed || !stages[seed].anchor->getParentOfType<LoopLikeOpInterface>())
      return {first, seed + 1};
    for (int64_t columns : {1, 2, 4})
      if (size_t count = followOnColumns(stages.drop_front(seed), columns))
        return {seed, seed + 1 + count};
    return {seed, seed + 1};
  }

  static bool isFill(const Stage &stage) {
    return stage.kernel.terms.size() == 1 && stage.kernel.terms[0].kind == Term::Number;
  }

  /// Counts the stages after the first that have one point for so many of its columns.
  size_t followOnColumns(MutableArrayRef<Stage> stages, int64_t columns) {
    std::vector<Stage> group{stages[0]};
    Kernel &kernel = group[0].kernel;
    std::optional<Polynomial> groupCount = kernel.sizes.back().dividedBy(columns);
    if (!groupCount)
      return 0;
    group[0].rows = group[0].order;
    group[0].order.push_back(kernel.sizes.size());
    kernel.sizes.back() = *groupCount;
    kernel.sizes.push_back(columns);
    for (Linear *function : kernel.functions()) {
      function->steps.push_back(Polynomial(function->steps.back()));
      function->steps.end()[-2] = function->steps.back() * columns;
    }
    for (Stage &stage : stages.drop_front()) {
      if (stage.kind != Stage::Elementwise || !fitOneKernel(stages.take_front(group.size() + 1)))
        break;
      std::optional<Order> rows = rowsSharedWith(group, stage, mayAlias);
      if (!rows || countOf(stage, *rows) != countOf(stage, stage.order))
        break;
      stage.rows = rows;
      group.push_back(stage);
      stages[0].sharedColumns = columns;
    }
    return group.size() - 1;
  }

  void sideBySide(ArrayRef<Stage> stages) {
    while (!stages.empty()) {
      size_t count = 1;
      while (count < stages.size() && fitOneKernel(stages.take_front(count + 1)) &&
             llvm::all_of(
                 stages.take_front(count),
                 [&](const Stage &earlier) {
                   return areIndependent(earlier, stages[count], mayAlias);
                 }))
        ++count;
      groups.push_back(stages.take_front(count));
      stages = stages.drop_front(count);
    }
  }

  MayAlias mayAlias;
  std::vector<ArrayRef<Stage>> &groups;
};

} // namespace

std::vector<ArrayRef<Stage>> fuseStages(MutableArrayRef<Stage> stages, MayAlias mayAlias) {
  std::vector<ArrayRef<Stage>> groups;
  while (!stages.empty()) {
    size_t count = countNeighbours(stages);
    Fusion(mayAlias, groups).run(stages.take_front(count));
    stages = stages.drop_front(count);
  }
  return groups;
}

} // namespace quench::lowering
