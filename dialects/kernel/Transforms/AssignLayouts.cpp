// Chooses the order in memory of each new tensor's dimensions. A result takes that of its main
// input, so the output of a convolution stays channels last through the layers after it.
//
// For that, this follows the strides that each tensor will have. A wrong guess costs only time.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/Analysis/Reshapes.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// The dimension along which some matmul takes these bytes, several at a time.
std::optional<unsigned> dimensionAlongK(Value tensor) {
  for (Operation *user : tensor.getUsers()) {
    if (isa<nd::ContractOp>(user))
      return nd::typeOf(tensor).getRank() - 1;
    auto view = dyn_cast<nd::ViewOp>(user);
    if (std::optional<unsigned> k = view ? dimensionAlongK(view) : std::nullopt)
      for (auto [dimension, index] : llvm::enumerate(view.getMap().getResults()))
        if (index.isFunctionOfDim(*k))
          return dimension;
  }
  return std::nullopt;
}

/// The channels of a padding whose windows a matmul reads, if they are likely to be many.
std::optional<unsigned> channelsOf(Operation *op) {
  constexpr int64_t kManyChannels = 8;
  auto view =
      isa<nd::PadOp>(op) && op->hasOneUse() ? dyn_cast<nd::ViewOp>(*op->user_begin()) : nullptr;
  auto matmul = view && view->hasOneUse() ? dyn_cast<nd::ContractOp>(*view->user_begin()) : nullptr;
  if (!matmul || matmul.getLeft() != view || matmul.getRankOfK() < 2 || isForGpu(op))
    return std::nullopt;
  unsigned k = view.getType().getRank() - matmul.getRankOfK();
  for (auto [dimension, index] : llvm::enumerate(view.getMap().getResults()))
    if (index.isFunctionOfDim(k) &&
        (view.getType().isDynamicDim(k) || view.getType().getDimSize(k) >= kManyChannels))
      return dimension;
  return std::nullopt;
}

class Layouts {
public:
  explicit Layouts(ModuleOp module) : groups(module), observed(module, groups) {}

  void assign(Operation *op) {
    Value result = op->getResult(0);
    // With no layout from nd-resolve-strides, LibTorch's is row-major.
    if (observed.of(result) || groups.isReturned(result))
      return;
    Order order = preferredOrder(op);
    // A reshape needs no copy if what it merges are neighbours. Each run gathers at its innermost.
    SmallVector<Order> merges;
    findMerges(result, ascending(0, order.size()), merges);
    for (const Order &run : merges) {
      auto isInRun = [&](unsigned d) { return llvm::is_contained(run, d); };
      auto after = std::find_if(order.rbegin(), order.rend(), isInRun).base();
      if (llvm::count_if(order, isInRun) == std::ssize(run))
        llvm::copy(run, std::remove_if(order.begin(), after, isInRun));
    }
    if (std::optional<unsigned> k = getElementTypeOrSelf(result).isUnsignedInteger(8)
                                        ? dimensionAlongK(result)
                                        : channelsOf(op))
      llvm::stable_sort(order, [&](unsigned x, unsigned y) { return x != *k && y == *k; });
    if (auto concat = dyn_cast<nd::ConcatOp>(op); concat && observed.growsInLoop(concat)) {
      // With this dimension outermost, the runtime can leave room at the end for the next steps.
      order = ascending(0, order.size());
      auto *grown = order.begin() + concat.getDimension();
      std::rotate(order.begin(), grown, grown + 1);
    }
    if (!llvm::is_sorted(order))
      op->setAttr(kLayoutAttribute, LayoutAttr::get(op->getContext(), order));
  }

  /// The walk asks for each tensor in turn, so a long chain of views needs no deep recursion.
  Polynomials stridesOf(Value tensor) {
    if (!strides.contains(tensor))
      strides.try_emplace(tensor, findStrides(tensor));
    return strides.at(tensor);
  }

private:
  /// What one kernel reads.
  struct Reads {
    Polynomials widest;           ///< The steps of the first read that spans the most loops.
    std::optional<Access> matmul; ///< Of a matmul's result.
    DenseMap<Operation *, SmallVector<std::pair<Access, Polynomials>, 1>> visited;

    Polynomials note(const Polynomials &steps) {
      if (llvm::count(steps, 0) < llvm::count(widest, 0))
        widest = steps;
      return steps;
    }
  };

  /// A matmul's own order, or else that of the input which spans the most loops.
  Order preferredOrder(Operation *op) {
    size_t rank = nd::typeOf(op->getResult(0)).getRank();
    if (isa<nd::EmptyOp, nd::DeviceCallOp>(op))
      return ascending(0, rank);
    ValueRange inputs;
    if (isa<nd::ConcatOp>(op) && op->hasAttr(kJointAttribute))
      inputs = cast<nd::ConcatOp>(op).getInputs();
    else if (isa<nd::ConcatOp, nd::PadOp, nd::ReduceOp>(op) && !op->hasAttr(kUnrolledAttribute))
      inputs = op->getOperands().take_front();
    Access point = Access::identity(inputs.empty() ? rank : nd::typeOf(inputs[0]).getRank());
    Reads reads;
    reads.widest.resize(point.loops);
    if (inputs.empty())
      stepsOfComputed(op, point, reads);
    for (Value input : inputs)
      stepsOf(input, point, reads);
    if (reads.matmul)
      reads.widest = Strided{.strides = denseStrides(Polynomials(reads.matmul->indices.size(), 2))}
                         .address(*reads.matmul)
                         .steps;
    Order order = orderOf(reads.widest, [&](Polynomial::Symbol symbol) {
      return guesses.lookup_or(symbol, kGuessedSize);
    });
    llvm::erase_if(order, [&](unsigned loop) { return loop >= rank; });
    return order;
  }

  Access throughView(nd::ViewOp view, const Access &access) {
    return access.through(view.getMap(), llvm::map_to_vector(view.getSymbols(), [&](Value symbol) {
                            return symbols.of(symbol);
                          }));
  }

  /// For each loop, the step through memory or through an iota. Any other value takes one of 1.
  Polynomials stepsOf(Value tensor, const Access &access, Reads &reads) {
    Operation *op = tensor.getDefiningOp();
    if (!isComputedAtUse(nd::rootOf(tensor).getDefiningOp()))
      return reads.note(Strided{.strides = stridesOf(tensor)}.address(access).steps);
    if (isa<nd::ViewOp, nd::CastOp>(op)) {
      auto view = dyn_cast<nd::ViewOp>(op);
      return stepsOf(op->getOperand(0), view ? throughView(view, access) : access, reads);
    }
    for (auto &[earlier, steps] : reads.visited[op])
      if (earlier.indices == access.indices)
        return steps;
    Polynomials steps = stepsOfComputed(op, access, reads);
    reads.visited[op].emplace_back(access, steps);
    return steps;
  }

  Polynomials stepsOfComputed(Operation *op, Access access, Reads &reads) {
    Polynomials steps(access.loops);
    if (isa<nd::IotaOp>(op))
      return access.indices[0].steps;
    if (isa<nd::ContractOp>(op))
      reads.matmul = access;
    if (auto gather = dyn_cast<nd::GatherOp>(op)) {
      for (auto [index, stride] : llvm::zip(gather.getIndices(), stridesOf(gather.getSource()))) {
        bool counts = nd::rootOf(index).getDefiningOp<nd::IotaOp>();
        for (auto [step, moves] : llvm::zip(steps, stepsOf(index, access, reads)))
          step = step + stride * (counts || moves == 0 ? moves : 1);
      }
      return reads.note(steps);
    }
    ValueRange inputs;
    if (auto map = dyn_cast<nd::MapOp>(op))
      inputs = map.getInputs().drop_front(map.countModels());
    if (auto taps = dyn_cast<nd::ReduceOp>(op)) { // All of them step alike.
      inputs = op->getOperands().take_front();
      access.indices.resize(taps.getInput().getType().getRank(), {0, steps});
    }
    for (Value input : inputs)
      for (auto [step, moves] : llvm::zip(steps, stepsOf(input, access, reads)))
        step = moves == 0 ? step : 1;
    return steps;
  }

  Polynomial unknown(int64_t guess) {
    Polynomial::Symbol symbol = symbols.add(nullptr);
    guesses[symbol] = guess;
    return Polynomial::symbol(symbol);
  }

  Polynomials sizesOf(Value tensor) {
    if (std::optional<Polynomials> listed = nd::sizesOf(tensor, symbols))
      return *listed;
    auto [known, isNew] = sizes.try_emplace(tensor);
    if (isNew)
      for (int64_t size : nd::typeOf(tensor).getShape())
        known->second.push_back(ShapedType::isDynamic(size) ? unknown(kGuessedSize) : size);
    return known->second;
  }

  Polynomials findStrides(Value tensor) {
    Operation *op = tensor.getDefiningOp();
    int64_t rank = nd::typeOf(tensor).getRank();
    if (auto view = dyn_cast_if_present<nd::ViewOp>(op))
      return Strided{.strides = stridesOf(view.getSource())}
          .address(throughView(view, Access::identity(rank)))
          .steps;
    if (isa_and_present<nd::CastOp>(op) || (isa_and_present<nd::ContiguousOp>(op) &&
                                            !observed.of(tensor) && !groups.isReturned(tensor)))
      return stridesOf(op->getOperand(0));
    if (auto reshape = dyn_cast_if_present<nd::ReshapeOp>(op)) {
      Strided source{nullptr, 0, sizesOf(reshape.getSource()), stridesOf(reshape.getSource())};
      return source.stridesFor(sizesOf(tensor)).value_or(denseStrides(sizesOf(tensor)));
    }
    if (nd::isNewTensor(op) || isa_and_present<nd::ConstantOp>(op))
      return denseStrides(sizesOf(tensor), layoutOf(op));
    return llvm::map_to_vector<4>(llvm::seq(rank),
                                  [&](int64_t d) { return unknown(guessStride(rank - 1 - d)); });
  }

  /// Lists the runs of a new tensor's dimensions that some reshape makes into one. `dimensions`
  /// says which of those each dimension of `tensor`, a view of it, is.
  void findMerges(Value tensor, ArrayRef<unsigned> dimensions, SmallVectorImpl<Order> &merges) {
    for (Operation *user : tensor.getUsers()) {
      if (isa<nd::ReshapeOp>(user)) {
        for (const nd::Run &run : nd::runsOf(sizesOf(tensor), sizesOf(user->getResult(0))))
          if (run.from.size() > 1)
            merges.push_back(
                llvm::map_to_vector(run.from, [&](unsigned d) { return dimensions[d]; }));
      } else if (isa<nd::CastOp, nd::ContiguousOp>(user)) {
        findMerges(user->getResult(0), dimensions, merges);
      } else if (auto view = dyn_cast<nd::ViewOp>(user); view && nd::isOneToOne(view)) {
        Order moved(view.getType().getRank());
        for (auto [index, dimension] : llvm::zip(view.getMap().getResults(), dimensions))
          if (auto walker = dyn_cast<AffineDimExpr>(index))
            moved[walker.getPosition()] = dimension;
        findMerges(view, moved, merges);
      }
    }
  }

  const AliasGroups groups;
  const ObservedStrides observed;
  Symbols symbols;
  DenseMap<Value, Polynomials> sizes, strides;
  DenseMap<Polynomial::Symbol, int64_t> guesses;
};

struct AssignLayouts : impl::AssignLayoutsBase<AssignLayouts> {
  void runOnOperation() override {
    Layouts layouts(getOperation());
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isStored(op) || fusionOf(op) == Fusion::Banded)
        layouts.assign(op);
      if (isa<nd::ViewOp, nd::CastOp, nd::ReshapeOp, nd::ContiguousOp>(op))
        layouts.stridesOf(op->getResult(0));
    });
  }
};

} // namespace
} // namespace quench::kernel
