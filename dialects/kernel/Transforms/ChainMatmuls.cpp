// Joins a matmul and the stages that lead to it into one kernel, which a CPU's thread runs on a
// block of rows at a time. What the stages pass on is then scratch for one block, and never a whole
// tensor: the scores of attention, or the result of a depthwise convolution.
#include "dialects/kernel/Analysis/Neighbours.h"
#include "dialects/kernel/Analysis/SharedRows.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/Transforms/ConstantElements.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_CHAINMATMULS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

constexpr size_t kMaxStages = 16;
/// How far back the next stage of a chain is sought.
constexpr int kMaxPassed = 4000;
/// Each block reads all of the right operands, and so needs this many rows. It gets more while
/// this many blocks would fit the second-level cache.
constexpr int64_t kMinBlockRows = 48, kBlocksPerCache = 16;
/// Smaller tensors than this share of the cache stay there anyway.
constexpr int64_t kTensorsPerCache = 2;
/// With fewer rows for each right operand, packing it does not pay.
constexpr int64_t kMinRowsPerBatch = 16;

int64_t bytesOf(Value tensor) {
  return storedType(getElementTypeOrSelf(tensor)).getIntOrFloatBitWidth() / 8;
}

LaunchOp launchOf(const Candidate &stage) { return stage.op->getParentOfType<LaunchOp>(); }

/// A matmul is shown as a reduction over K, which reads its left operand point by point.
std::optional<Candidate> candidateOf(LaunchOp launch, Symbols &symbols) {
  SmallVector<StageOp> stages = launch.getStages();
  if (stages.size() != 1 || stages[0]->getParentOp() != launch || stages[0].getRowLoops() ||
      stages[0].getLast().getOutputs().size() != 1 || stages[0].getKeepsInnermost())
    return std::nullopt;
  Candidate stage{Stage::read(stages[0], symbols), stages[0]};
  forIndexedViews(*stage.body,
                  [&](ViewOp view, bool) { stage.indexed.push_back(view.getSource()); });
  if (stage.kind != StageKind::Matmul)
    return stage;
  if (stage.panelWidth)
    return std::nullopt;
  size_t n = stage.sizes.size() - 1;
  stage.reducedLoops = stage.left.sizes.size() - n;
  llvm::append_range(stage.sizes, ArrayRef(stage.left.sizes).drop_front(n));
  for (Linear *address : stage.addresses())
    address->steps.resize(stage.sizes.size());
  Linear inLeft = stage.left.address();
  inLeft.steps.insert(inLeft.steps.begin() + n, 0);
  stage.inputs.push_back({stage.left.handle, inLeft});
  stage.indexed.push_back(stage.right.handle);
  return stage;
}

Order rowsOfMatmul(const Candidate &stage) {
  return llvm::filter_to_vector(ascending(0, stage.parallelLoops() - 1),
                                [&](unsigned loop) { return stage.sizes[loop] != 1; });
}

/// How many elements a row writes, if the rows lie one after the other from the tensor's start.
std::optional<Polynomial> rowLength(const Candidate &stage, const Order &rows) {
  const Linear &address = stage.outputs[0].address;
  Order order = rows;
  for (unsigned loop : stage.keptLoops())
    if (!llvm::is_contained(rows, loop))
      order.push_back(loop);
  Polynomials strides = denseStrides(ArrayRef(stage.sizes).take_front(order.size()), order);
  bool isDense = address.offset == 0 && llvm::all_of(order, [&](unsigned loop) {
                   return stage.sizes[loop] == 1 || address.steps[loop] == strides[loop];
                 });
  return isDense && !rows.empty() ? std::optional(strides[rows.back()]) : std::nullopt;
}

class Chain {
public:
  Chain(const Candidate &last, Symbols &symbols, MayAlias mayAlias, int64_t cacheBytes)
      : stages{last}, symbols(symbols), mayAlias(mayAlias), cacheBytes(cacheBytes) {
    stages[0].rows = rowsOfMatmul(last);
  }

  /// Walks back from the matmul. A stage joins if nothing else sees its result.
  void extend() {
    SmallVector<Value> written;
    Operation *op = launchOf(stages.back());
    for (int passed = 0;
         passed < kMaxPassed && stages.size() < kMaxStages && (op = op->getPrevNode()); ++passed) {
      auto launch = dyn_cast<LaunchOp>(op);
      if (launch && joins(launch, written))
        continue;
      if (!listWrites(op, written))
        break;
    }
  }

  /// The threads share only the rows, so constant weights must fit each one's cache.
  bool mayPay() const {
    int64_t weights = 0;
    for (const Candidate &stage : stages)
      if (stage.kind == StageKind::Matmul && constantElementsOf(stage.right))
        weights += product(stage.right.sizes).constantTerm() * bytesOf(stage.right.handle);
    return weights <= cacheBytes / 2;
  }

  /// Gives false if the sizes are known to be too small.
  bool join();

  std::vector<Candidate> stages;

private:
  bool joins(LaunchOp launch, ArrayRef<Value> writtenSince);
  bool isPrivate(const Candidate &writer) const;
  std::optional<size_t> overwritable(size_t number) const;
  Value paysAtRunTime(ImplicitLocOpBuilder &host) const;
  void writeKernel(ImplicitLocOpBuilder &host);

  Symbols &symbols;
  MayAlias mayAlias;
  int64_t cacheBytes;
};

bool Chain::isPrivate(const Candidate &writer) const {
  Value tensor = writer.outputs[0].tensor;
  auto isMember = [&](Operation *user) {
    auto launch = user->getParentOfType<LaunchOp>();
    return launch == launchOf(writer) ||
           llvm::any_of(stages, [&](const Candidate &stage) { return launchOf(stage) == launch; });
  };
  auto reads = [&](const Candidate &stage) {
    return llvm::any_of(stage.inputs, [&](const Operand &input) { return input.tensor == tensor; });
  };
  return tensor.getDefiningOp<rt::AllocateOp>() && llvm::all_of(tensor.getUsers(), isMember) &&
         llvm::any_of(stages, reads) && !reads(writer) &&
         !llvm::is_contained(writer.indexed, tensor) &&
         llvm::none_of(stages,
                       [&](const Candidate &stage) { return stage.outputs[0].tensor == tensor; });
}

bool Chain::joins(LaunchOp launch, ArrayRef<Value> writtenSince) {
  std::optional<Candidate> stage = candidateOf(launch, symbols);
  if (!stage || !isPrivate(*stage))
    return false;
  SmallVector<Value, 2> read = stage->indexed;
  for (const Operand &input : stage->inputs)
    if (!input.isIota())
      read.push_back(input.tensor);
  for (Value tensor : writtenSince)
    if (llvm::any_of(read, [&](Value source) { return mayAlias(source, tensor); }))
      return false;
  stage->rows = rowsSharedWith(stages, *stage, mayAlias);
  if (!stage->rows || !rowLength(*stage, *stage->rows) ||
      (stage->kind == StageKind::Matmul && stage->rows != rowsOfMatmul(*stage)))
    return false;
  stages.insert(stages.begin(), *stage);
  if (!mayPay())
    stages.erase(stages.begin());
  return launchOf(stages[0]) == launch;
}

/// An earlier stage whose result this one reads last, and just where it writes its own.
std::optional<size_t> Chain::overwritable(size_t number) const {
  const Operand &output = stages[number].outputs[0];
  for (size_t earlier = 0; earlier < number && stages[number].kind == StageKind::Elementwise;
       ++earlier) {
    Value tensor = stages[earlier].outputs[0].tensor;
    bool isRead = false,
         isFree = getElementTypeOrSelf(tensor) == getElementTypeOrSelf(output.tensor) &&
                  rowLength(stages[earlier], *stages[earlier].rows) ==
                      rowLength(stages[number], *stages[number].rows);
    for (size_t later = number; later < stages.size(); ++later)
      for (const Operand &input : stages[later].inputs)
        if (input.tensor == tensor) {
          isRead = true;
          isFree &= later == number && input.address == output.address;
        }
    if (isRead && isFree)
      return earlier;
  }
  return std::nullopt;
}

/// Takes each dynamic size to be at least 1, and so may well be constant.
Value Chain::paysAtRunTime(ImplicitLocOpBuilder &host) const {
  auto reaches = [&](const Polynomial &number, int64_t least) -> Value {
    if (llvm::all_of(number.terms(),
                     [](const Polynomial::Term &term) { return term.coefficient > 0; }) &&
        number.substitute([](auto) { return 1; }).constantTerm() >= least)
      return host.create<arith::ConstantIntOp>(1, 1);
    return host.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sge, symbols.emit(host, number),
                                            symbols.emit(host, least));
  };
  Polynomial bytes;
  for (const Candidate &stage : llvm::drop_end(stages))
    bytes = bytes + countOf(stage, stage.keptLoops()) * bytesOf(stage.outputs[0].tensor);
  const Candidate &last = stages.back();
  Value isLarge = reaches(bytes, cacheBytes / kTensorsPerCache);
  Value hasRows = reaches(countOf(last, ascending(last.batchLoops, last.parallelLoops() - 1)),
                          kMinRowsPerBatch);
  if (getConstantIntValue(isLarge))
    std::swap(isLarge, hasRows);
  return host.createOrFold<arith::AndIOp>(isLarge, hasRows);
}

void Chain::writeKernel(ImplicitLocOpBuilder &host) {
  size_t temporaries = stages.size() - 1;
  auto lengthOf = [&](size_t number) { return *rowLength(stages[number], *stages[number].rows); };
  Polynomial rowBytes;
  for (size_t number = 0; number < temporaries; ++number)
    if (!overwritable(number))
      rowBytes = rowBytes + lengthOf(number) * bytesOf(stages[number].outputs[0].tensor);
  auto atLeastOne = [&](Value number) {
    return host.createOrFold<arith::MaxSIOp>(number, symbols.emit(host, 1));
  };
  Value multiple = host.createOrFold<arith::DivUIOp>(
      symbols.emit(host, cacheBytes / kBlocksPerCache / kMinBlockRows),
      atLeastOne(symbols.emit(host, rowBytes)));
  Polynomial height = symbols.of(atLeastOne(multiple), 0) * kMinBlockRows;

  auto b = ImplicitLocOpBuilder::atBlockEnd(host.getLoc(), createLaunch(host).getBody());
  Polynomial first = Polynomial::symbol(
      symbols.add(b.create<RowBlockOp>(b.getI64Type(), symbols.emit(b, height))));
  DenseMap<Value, std::pair<Value, Polynomial>>
      scratch; ///< And the offset of the first row of all.
  for (size_t number = 0; number < temporaries; ++number) {
    Value tensor = stages[number].outputs[0].tensor, own;
    if (std::optional<size_t> earlier = overwritable(number))
      own = scratch.at(stages[*earlier].outputs[0].tensor).first;
    else
      own = b.create<ScratchOp>(
          b.getType<nd::TensorType>(ShapedType::kDynamic, getElementTypeOrSelf(tensor)),
          symbols.emit(b, height * lengthOf(number)));
    scratch[tensor] = {own, first * lengthOf(number) * -1};
  }
  auto redirect = [&](Value &tensor, Polynomial &offset) {
    if (auto found = scratch.find(tensor); found != scratch.end()) {
      tensor = found->second.first;
      offset = offset + found->second.second;
    }
  };
  for (const Candidate &member : stages) {
    IRMapping copies;
    StageOp copy;
    for (Operation &op : *launchOf(member).getBody())
      if (auto stage = dyn_cast<StageOp>(b.clone(op, copies)))
        copy = stage;
    Stage stage = Stage::read(copy, symbols);
    for (Operand &operand : llvm::concat<Operand>(stage.inputs, stage.outputs))
      redirect(operand.tensor, operand.address.offset);
    if (stage.kind == StageKind::Matmul) {
      redirect(stage.left.handle, stage.left.offset);
      stage.rowLoops = stage.sizes.size() - 1;
    } else {
      stage.putRowsFirst(*member.rows);
    }
    stage.partOf = nullptr;
    stage.write(b, symbols)->setLoc(copy.getLoc());
    copy.erase();
  }
  eraseUnused(*b.getBlock());
}

bool Chain::join() {
  LaunchOp last = launchOf(stages.back());
  ImplicitLocOpBuilder host(last.getLoc(), last);
  Value pays = paysAtRunTime(host);
  if (isConstantIntValue(pays, 0))
    return false;
  scf::IfOp branch;
  if (!getConstantIntValue(pays)) {
    branch = host.create<scf::IfOp>(pays, /*withElseRegion=*/true);
    host.setInsertionPoint(branch.thenYield());
  }
  writeKernel(host);
  SmallVector<Operation *> old;
  for (const Candidate &stage : stages) {
    if (&stage != &stages.back())
      old.push_back(stage.outputs[0].tensor.getDefiningOp());
    old.push_back(launchOf(stage));
  }
  if (branch)
    for (Operation *op : old)
      op->moveBefore(branch.elseYield());
  else
    for (Operation *op : llvm::reverse(old))
      op->erase();
  return true;
}

struct ChainMatmuls : impl::ChainMatmulsBase<ChainMatmuls> {
  void runOnOperation() override {
    Target target = targetOf(getOperation());
    if (target.isGpu())
      return;
    TensorAliases mayAlias(getOperation());
    SmallVector<LaunchOp> matmuls;
    getOperation().walk([&](StageOp stage) {
      if (stage.getKind() == StageKind::Matmul)
        matmuls.push_back(stage->getParentOfType<LaunchOp>());
    });
    DenseSet<Operation *> taken;
    for (LaunchOp launch : llvm::reverse(matmuls)) {
      Symbols symbols;
      std::optional<Candidate> last =
          taken.contains(launch) ? std::nullopt : candidateOf(launch, symbols);
      if (!last)
        continue;
      Chain chain(*last, symbols, mayAlias, target.cpus.back().cacheBytes);
      if (chain.mayPay())
        chain.extend();
      auto members = llvm::map_to_vector(
          chain.stages, [](const Candidate &stage) { return launchOf(stage).getOperation(); });
      if (members.size() > 1 && chain.join())
        taken.insert_range(members);
    }
  }
};

} // namespace
} // namespace quench::kernel
