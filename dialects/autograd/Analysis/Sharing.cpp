#include "dialects/autograd/Analysis/Sharing.h"

#include "dialects/nd/IR/StrideRules.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::autograd {

std::optional<Loop> Loop::of(Operation *op) {
  if (auto counted = dyn_cast<scf::ForOp>(op))
    return Loop{counted.getBody(), counted.getInitsMutable(),
                counted.getBody()->getTerminator()->getOpOperands(), counted.getRegionIterArgs(),
                op->getResults()};
  if (auto tested = dyn_cast<scf::WhileOp>(op))
    return Loop{tested.getAfterBody(), op->getOpOperands(), tested.getYieldOp()->getOpOperands(),
                tested.getAfterArguments(), op->getResults()};
  return std::nullopt;
}

Value itself(Value tensor) {
  while (auto cast = tensor.getDefiningOp<nd::CastOp>())
    tensor = cast.getSource();
  return tensor;
}

static bool convertsFormat(Operation *op) {
  return isa_and_present<nd::ContiguousOp>(op) && nd::ruleOf(op) != nd::StrideRule::Contiguous;
}

/// For the view that a constant is of its storage.
static bool showsRowMajor(nd::ViewOp view) {
  ArrayRef<int64_t> sizes = view.getType().getShape();
  SmallVector<int64_t> index(sizes.size());
  int64_t first = view.getMap().compose(index)[0], stride = 1;
  for (size_t d = sizes.size(); d-- > 0; stride *= sizes[d]) {
    llvm::SaveAndRestore step(index[d], int64_t{1});
    if (sizes[d] > 1 && view.getMap().compose(index)[0] - first != stride)
      return false;
  }
  return true;
}

static bool isRowMajor(Value tensor) {
  Operation *op = itself(tensor).getDefiningOp();
  if (!nd::modelsOf(op).empty() || convertsFormat(op))
    return false;
  if (auto reshape = dyn_cast_if_present<nd::ReshapeOp>(op))
    return isRowMajor(reshape.getSource());
  if (auto view = dyn_cast_if_present<nd::ViewOp>(op); view && op->hasAttr(kParameter))
    return showsRowMajor(view);
  return nd::isNewTensor(op) || isa_and_present<nd::ContiguousOp>(op);
}

static Type partType(Value tensor) {
  Type element = nd::typeOf(tensor).getElementType();
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? complex.getElementType() : element;
}

bool viewsParts(Operation *op) {
  return isa<nd::ReinterpretOp>(op) && partType(op->getOperand(0)) == partType(op->getResult(0)) &&
         detailOf(op->getOperand(0)) != detailOf(op->getResult(0));
}

bool isSurelyView(Operation *op) {
  if (viewsParts(op))
    return true;
  if (auto reshape = dyn_cast<nd::ReshapeOp>(op); reshape && reshape.getStrict())
    return true;
  return isa<nd::ViewOp, nd::CastOp>(op) || (isa<nd::ReshapeOp, nd::ContiguousOp>(op) &&
                                             !convertsFormat(op) && isRowMajor(op->getOperand(0)));
}

Value viewedTensor(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  bool goesOn = op && !op->hasAttr(kDetach) && isSurelyView(op) &&
                !op->getOperand(0).getDefiningOp<nd::ConstantOp>();
  return goesOn ? viewedTensor(op->getOperand(0)) : tensor;
}

Value baseOf(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  // Each constant counts as a tensor of its own, and not as a view of its storage.
  bool goesOn = op && !isDetached(op) && isSurelyView(op) &&
                !op->getOperand(0).getDefiningOp<nd::ConstantOp>();
  return goesOn ? baseOf(op->getOperand(0)) : tensor;
}

bool isFetched(Value value) {
  auto unbox = value.getDefiningOp<rt::UnboxOp>();
  return unbox && !unbox->hasAttr(kArgument);
}

static Operation *ownerOf(Value value) {
  return value.getDefiningOp() ? value.getDefiningOp() : value.getParentBlock()->getParentOp();
}

bool isInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentBlock()->getParentOp());
}

Operation *outermostLoopAround(Operation *op) {
  Operation *loop = nullptr;
  for (op = op->getParentOp(); op; op = op->getParentOp())
    loop = Loop::of(op) ? op : loop;
  return loop;
}

bool isDeadEnd(Block &block) {
  return !isa<func::FuncOp>(block.getParentOp()) && !block.getOps<rt::RaiseOp>().empty();
}

bool comesBefore(Operation *a, Operation *b) {
  if (a->isProperAncestor(b))
    return true;
  for (; a->getBlock(); a = a->getParentOp())
    if (Operation *other = a->getBlock()->findAncestorOpInBlock(*b))
      return a != other && a->isBeforeInBlock(other);
  return false;
}

bool mayRunBefore(Operation *a, Operation *b, Value renewed) {
  for (Operation *around = a->getParentOp(); around; around = around->getParentOp())
    if (Loop::of(around) && around->isProperAncestor(b) && !(renewed && isInside(renewed, around)))
      return true;
  return comesBefore(a, b);
}

int32_t detailOf(Value value) {
  auto type = dyn_cast<nd::TensorType>(value.getType());
  return type ? runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()) : -1;
}

Sharing::Sharing(func::FuncOp function) {
  function.walk([&](Operation *op) {
    if (nd::writtenBy(op))
      writes.push_back(op);
    if (auto box = dyn_cast<rt::BoxOp>(op);
        box && box.getKind() == QUENCH_TENSOR && !isDetached(box))
      boxes.push_back(box);
  });
}

SmallVector<OpOperand *, 2> choicesOf(Value value) {
  Operation *op = ownerOf(value);
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    return {&branch.thenYield()->getOpOperand(index), &branch.elseYield()->getOpOperand(index)};
  }
  if (std::optional<Loop> loop = Loop::of(op))
    for (auto [index, argument] : llvm::enumerate(loop->arguments))
      if (value == argument || value == loop->results[index])
        return {&loop->initial[index], &loop->next[index]};
  return {};
}

const Sharing::Origins &Sharing::origins(Value tensor, Level level) {
  auto [entry, isNew] = known.try_emplace({tensor.getAsOpaquePointer(), level});
  Origins &found = entry->second;
  SetVector<Value> reached;
  if (isNew)
    reached.insert(tensor);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    Operation *op = ownerOf(value);
    bool showsMemory = level == AnyMemory || (level == Memory && !isDetached(op));
    if (SmallVector<OpOperand *, 2> choices = choicesOf(value); !choices.empty()) {
      for (OpOperand *choice : choices)
        reached.insert(choice->get());
    } else if (isFetched(value)) {
      found.insert(nullptr);
      for (rt::BoxOp box : boxes)
        if (level == Handle && detailOf(box.getValue()) == detailOf(value) && mayRunBefore(box, op))
          reached.insert(box.getValue());
    } else if (isa<nd::CastOp>(op) ||
               (showsMemory &&
                isa<CustomOp, nd::ViewOp, nd::ReshapeOp, nd::ContiguousOp, nd::ReinterpretOp>(
                    op))) {
      reached.insert(op->getOperand(cast<OpResult>(value).getResultNumber()));
    } else if (!isa<rt::PlaceholderOp>(op)) {
      found.insert(value);
    }
  }
  return found;
}

SmallVector<rt::BoxOp> Sharing::boxesBefore(Operation *op, Value like) {
  Value base = baseOf(like);
  return llvm::filter_to_vector(boxes, [&](rt::BoxOp box) {
    return partType(box.getValue()) == partType(like) &&
           mayRunBefore(box, op, nd::isNewTensor(base.getDefiningOp()) ? base : Value());
  });
}

static bool meet(const Sharing::Origins &a, const Sharing::Origins &b) {
  return llvm::any_of(a, [&](Value origin) { return b.contains(origin); });
}

bool Sharing::isStored(Value tensor, Operation *op) {
  const Origins &own = memory(tensor, true);
  return own.contains(nullptr) || llvm::any_of(boxesBefore(op, tensor), [&](rt::BoxOp box) {
           return meet(own, memory(box.getValue(), true));
         });
}

bool Sharing::mayOverlap(Value tensor, Operation *write) {
  Value target = nd::writtenBy(write), base = baseOf(target);
  if (nd::isNewTensor(base.getDefiningOp()) && comesBefore(ownerOf(baseOf(tensor)), ownerOf(base)))
    return false;
  const Origins &read = memory(tensor, true), &written = memory(target, true);
  if (llvm::any_of(read, [&](Value origin) { return origin && written.contains(origin); }))
    return true;
  return partType(tensor) == partType(target) &&
         ((read.contains(nullptr) && isStored(target, write)) ||
          (written.contains(nullptr) && isStored(tensor, write)));
}

bool Sharing::mayChange(Value tensor, Operation *reader, Operation *later) {
  Value base = baseOf(tensor);
  // The caller may pass two views of one storage.
  auto isCallers = [&](Value shown) {
    return llvm::any_of(memory(shown, true), [](Value origin) {
      return !origin || origin.getDefiningOp<rt::UnboxOp>();
    });
  };
  return llvm::any_of(writes, [&](Operation *write) {
    if (!(mayOverlap(tensor, write) || (isCallers(tensor) && isCallers(nd::writtenBy(write)))) ||
        !mayRunBefore(write, later))
      return false;
    bool isRenewed = nd::isNewTensor(base.getDefiningOp()) && base == baseOf(nd::writtenBy(write));
    return write == reader || mayRunBefore(reader, write, isRenewed ? base : Value());
  });
}

} // namespace quench::autograd
