// Joins neighbouring launches of one stage each into kernels with several. There are three kinds:
//
// - Reductions and elementwise stages that share their rows, as in a softmax or a norm.
// - The parts of a padding or a concatenation, and on a GPU any stages that are independent.
// - On a GPU and in a loop, a matmul and elementwise stages on a few of its columns, as in a
//   recurrent step.
#include "dialects/kernel/Analysis/Neighbours.h"
#include "dialects/kernel/Analysis/SharedRows.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_FUSESTAGES
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

LaunchOp launchOf(const Candidate &stage) { return stage.op->getParentOfType<LaunchOp>(); }

/// Such a stage is like a matmul: nothing can follow it, and only fills can go before it.
bool isInBands(const Candidate &stage) { return isa<scf::ForallOp>(stage.op->getParentOp()); }

bool isFill(const Candidate &stage) {
  return stage.kind == StageKind::Elementwise && stage.inputs.empty() && stage.indexed.empty();
}

/// At least as many as the launch gets when it is outlined.
size_t countArguments(LaunchOp launch) {
  size_t count = 0;
  launch.walk([&](ViewOp view) { count += view->getNumOperands(); });
  SetVector<Value> numbers;
  for (StageOp stage : launch.getStages())
    getUsedValuesDefinedAbove(stage.getLast().getRegion(), numbers);
  return count + numbers.size();
}

/// A GPU takes only so many arguments, and all of a kernel's tensors are live at once.
bool fitOneKernel(ArrayRef<Candidate> stages) {
  constexpr size_t kMaxStages = 12, kMaxArguments = 500;
  size_t arguments = 0;
  for (const Candidate &stage : stages)
    arguments += countArguments(launchOf(stage));
  return stages.size() <= kMaxStages && arguments <= kMaxArguments;
}

/// A CPU takes its vectors along the reduction's innermost loop in all stages, and so the others
/// must lie like that in memory too. Its threads must not write rows that are interleaved, unless
/// the vectors go across enough of them.
bool suitsCpu(const Candidate &stage, const Order &rows, bool isAcrossRows) {
  auto moving = llvm::filter_to_vector(stage.keptLoops(),
                                       [&](unsigned loop) { return stage.sizes[loop] != 1; });
  if (stage.kind == StageKind::Reduction || moving.size() < 2 ||
      countOf(stage, rows) == countOf(stage, moving))
    return true;
  constexpr int64_t kMinRows = 16, kMaxSmallStage = 1 << 14;
  if (countOf(stage, moving).constant().value_or(INT64_MAX) <= kMaxSmallStage)
    return true;
  if (!isAcrossRows)
    return std::ranges::is_partitioned(
        moving, [&](unsigned loop) { return llvm::is_contained(rows, loop); });
  return !rows.empty() && rows.back() == moving.back() &&
         stage.sizes[rows.back()].constant().value_or(INT64_MAX) >= kMinRows;
}

/// Groups stages that are all neighbours.
class Grouping {
public:
  Grouping(MayAlias mayAlias, bool onGpu) : mayAlias(mayAlias), onGpu(onGpu) {}

  void run(MutableArrayRef<Candidate> stages) {
    while (!stages.empty()) {
      size_t seed = 0;
      while (seed < stages.size() && stages[seed].kind == StageKind::Elementwise &&
             !isInBands(stages[seed]))
        ++seed;
      size_t first = seed, end = std::min(seed + 1, stages.size());
      if (seed < stages.size() && stages[seed].kind == StageKind::Reduction)
        std::tie(first, end) = aroundReduction(stages, seed);
      else if (seed < stages.size())
        std::tie(first, end) = aroundMatmul(stages, seed);
      sideBySide(stages.take_front(first));
      if (first < end)
        groups.push_back(stages.slice(first, end - first));
      stages = stages.drop_front(end);
    }
  }

  std::vector<MutableArrayRef<Candidate>> groups;

private:
  using Span = std::pair<size_t, size_t>;

  Span aroundReduction(MutableArrayRef<Candidate> stages, size_t seed) {
    size_t first = seed, end = seed + 1;
    bool isAcrossRows = stages[seed].keepsInnermost;
    stages[seed].rows = stages[seed].keptLoops();
    auto joins = [&](size_t next) {
      Candidate &stage = stages[next];
      if (stage.kind == StageKind::Matmul || isInBands(stage) ||
          (stage.kind == StageKind::Reduction && stage.keepsInnermost != isAcrossRows) ||
          !fitOneKernel(stages.slice(std::min(first, next), end - first + 1)))
        return false;
      std::optional<Order> rows = rowsSharedWith(stages.slice(first, end - first), stage, mayAlias);
      if (rows && (onGpu || suitsCpu(stage, *rows, isAcrossRows)))
        stage.rows = rows;
      return stage.rows.has_value();
    };
    while (end < stages.size() && joins(end))
      ++end;
    // Across rows, a CPU's threads would take other elements of a layer than its matmuls give them.
    while (first > 0 && (onGpu || !isAcrossRows) && joins(first - 1))
      --first;
    if (end - first == 1)
      stages[seed].rows.reset();
    return {first, end};
  }

  Span aroundMatmul(MutableArrayRef<Candidate> stages, size_t seed) {
    size_t first = seed;
    Attribute whole = stages[seed].partOf;
    while (first > 0 && whole && stages[first - 1].partOf == whole && isFill(stages[first - 1]) &&
           fitOneKernel(stages.slice(first - 1, seed - first + 2)) &&
           areIndependent(stages[first - 1], stages[seed], mayAlias))
      --first;
    // Outside loops, a matmul is likely to be large, and its threads too few for further stages.
    if (first < seed || !onGpu || !stages[seed].op->getParentOfType<LoopLikeOpInterface>())
      return {first, seed + 1};
    for (int64_t columns : {1, 2, 4})
      if (size_t count = followOnColumns(stages.drop_front(seed), columns))
        return {seed, seed + 1 + count};
    return {seed, seed + 1};
  }

  /// Counts the stages after the first that have one point for so many of its columns.
  size_t followOnColumns(MutableArrayRef<Candidate> stages, int64_t columns) {
    std::vector<Candidate> group{stages[0]};
    Candidate &matmul = group[0];
    std::optional<Polynomial> groupCount = matmul.sizes.back().dividedBy(columns);
    if (!groupCount)
      return 0;
    matmul.rows = matmul.keptLoops();
    matmul.sizes.back() = *groupCount;
    matmul.sizes.push_back(columns);
    for (Linear *address : matmul.addresses()) {
      address->steps.push_back(Polynomial(address->steps.back()));
      address->steps.end()[-2] = address->steps.back() * columns;
    }
    for (Candidate &stage : stages.drop_front()) {
      if (stage.kind != StageKind::Elementwise ||
          !fitOneKernel(stages.take_front(group.size() + 1)))
        break;
      std::optional<Order> rows = rowsSharedWith(group, stage, mayAlias);
      if (!rows || countOf(stage, *rows) != countOf(stage, stage.keptLoops()))
        break;
      stage.rows = rows;
      group.push_back(stage);
      stages[0].op.setRowColumns(columns);
    }
    return group.size() - 1;
  }

  /// A CPU's launch costs so little that unrelated stages would gain less than they lose by no
  /// longer sharing their code with equal ones.
  void sideBySide(MutableArrayRef<Candidate> stages) {
    while (!stages.empty()) {
      size_t count = 1;
      auto isApart = [&](const Candidate &earlier) {
        return (onGpu || (earlier.partOf && earlier.partOf == stages[count].partOf)) &&
               areIndependent(earlier, stages[count], mayAlias);
      };
      while (count < stages.size() && llvm::all_of(stages.take_front(count), isApart) &&
             fitOneKernel(stages.take_front(count + 1)))
        ++count;
      groups.push_back(stages.take_front(count));
      stages = stages.drop_front(count);
    }
  }

  MayAlias mayAlias;
  bool onGpu;
};

/// Puts each stage's rows first, and moves all into the last launch.
void join(MutableArrayRef<Candidate> group, const Symbols &symbols) {
  Block *last = launchOf(group.back()).getBody();
  Block::iterator start = last->begin();
  for (Candidate &stage : group.drop_back()) {
    LaunchOp launch = launchOf(stage);
    last->getOperations().splice(start, launch.getBody()->getOperations());
    launch.erase();
  }
  for (Candidate &stage : group) {
    if (!stage.rows)
      continue;
    stage.putRowsFirst(*stage.rows);
    stage.replace(stage.op, symbols);
  }
}

/// Whether the launch is one stage, but for those that fill its bands, and writes only its outputs.
bool mayJoin(LaunchOp launch) {
  SmallVector<StageOp> stages = launch.getStages();
  size_t outsideBands = llvm::range_size(launch.getBody()->getOps<StageOp>());
  return !stages.empty() && (stages.size() == 1 || outsideBands == 0) &&
         !stages.back().getRowLoops() && !stages.back().getLast().getOutputs().empty();
}

Candidate candidateOf(LaunchOp launch, Symbols &symbols) {
  StageOp op = launch.getStages().back();
  Candidate stage{Stage::read(op, symbols), op};
  forIndexedViews(*stage.body,
                  [&](ViewOp view, bool) { stage.indexed.push_back(view.getSource()); });
  if (stage.kind == StageKind::Matmul)
    stage.indexed.append({stage.left.handle, stage.right.handle});
  return stage;
}

struct FuseStages : impl::FuseStagesBase<FuseStages> {
  void fuse(ArrayRef<LaunchOp> neighbours, MayAlias mayAlias) {
    if (neighbours.size() < 2)
      return;
    Symbols symbols;
    auto stages = llvm::map_to_vector<1>(
        neighbours, [&](LaunchOp launch) { return candidateOf(launch, symbols); });
    Grouping grouping(mayAlias, isForGpu(getOperation()));
    grouping.run(stages);
    for (MutableArrayRef<Candidate> group : grouping.groups)
      join(group, symbols);
  }

  void runOnOperation() override {
    TensorAliases mayAlias(getOperation());
    llvm::MapVector<Block *, SmallVector<LaunchOp>> blocks;
    getOperation().walk<WalkOrder::PreOrder>([&](LaunchOp launch) {
      if (mayJoin(launch))
        blocks[launch->getBlock()].push_back(launch);
      return WalkResult::skip();
    });
    for (auto &[block, all] : blocks)
      for (ArrayRef<LaunchOp> launches = all; !launches.empty();) {
        size_t count = countNeighbours(launches);
        fuse(launches.take_front(count), mayAlias);
        launches = launches.drop_front(count);
      }
  }
};

} // namespace
} // namespace quench::kernel
