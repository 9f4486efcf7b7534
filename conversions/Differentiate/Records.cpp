#include "conversions/Differentiate/Records.h"

#include "conversions/Differentiate/Tapes.h"
#include "quench/quench.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace quench::autograd {

using runtime::GradState;

static Value truth(ImplicitLocOpBuilder b, bool value) {
  return b.create<arith::ConstantIntOp>(value, 1);
}

static Value number(ImplicitLocOpBuilder &b, GradState state, int64_t flags = 0) {
  return b.create<arith::ConstantIntOp>(static_cast<int64_t>(state) | flags, 64);
}

static Value none(ImplicitLocOpBuilder &b) { return b.create<rt::BoxOp>(Value(), QUENCH_NONE, 0); }

static ImplicitLocOpBuilder before(Operation *op) { return {op->getLoc(), op}; }

static ImplicitLocOpBuilder after(Operation *op) {
  ImplicitLocOpBuilder b = before(op);
  b.setInsertionPointAfter(op);
  return b;
}

static bool isChosen(Value tensor) {
  return tensor.getDefiningOp<arith::SelectOp>() || !choicesOf(tensor).empty();
}

/// Whether the result has, or may have, the operand as its base.
static bool mayView(Operation *op) {
  return (isa<nd::ViewOp, nd::ReshapeOp, nd::ContiguousOp>(op) || viewsParts(op)) &&
         !op->hasAttr(kDetach) && !op->getOperand(0).getDefiningOp<nd::ConstantOp>();
}

Records::Records(func::FuncOp function, Sharing &sharing, Requirements *sure,
                 Sharing::Origins presumed, bool hasCaller)
    : function(function), sharing(sharing), sure(sure), presumed(std::move(presumed)),
      hasCaller(hasCaller) {
  function.walk([&](rt::BoxOp box) {
    if (box.getKind() != QUENCH_TENSOR || !canHaveGradient(box.getValue()))
      return;
    boxes.push_back(box);
    boxedMemory.insert_range(sharing.memory(box.getValue(), true));
  });
  function.walk([&](Operation *op) {
    bool writes = isa<nd::CopyOp, nd::ScatterOp>(op) && isRecorded(op);
    if ((writes || isa<SetRequiresGradOp, RetainGradOp>(op)) && canHaveGradient(op->getOperand(0)))
      for (Value origin : memoryOf(op->getOperand(0)))
        changes[origin].push_back(op);
  });
}

Sharing::Origins Records::memoryOf(Value tensor) {
  Sharing::Origins origins = sharing.memory(tensor, true);
  if (llvm::any_of(origins, [&](Value origin) { return boxedMemory.contains(origin); }))
    origins.insert(nullptr);
  return origins;
}

SmallVector<Operation *> Records::changesOf(Value tensor) {
  SmallVector<Operation *> found;
  if (!changes.empty())
    for (Value origin : memoryOf(tensor))
      llvm::append_range(found, changes.lookup(origin));
  // How an operator has filled a result says nothing if it declares the derivative.
  if (auto op = tensor.getDefiningOp<CustomOp>())
    llvm::erase_if(found, [&](Operation *change) { return comesBefore(change, op); });
  return found;
}

ImplicitLocOpBuilder Records::atStart() {
  return ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
}

//===-- Answers -------------------------------------------------------------------------------===//

Value Records::ask(StringRef name, Value tensor, Operation *at) {
  Value record = recordOf(tensor);
  ImplicitLocOpBuilder b = before(at);
  return b.create<rt::UnboxOp>(b.getI1Type(), service(b, name, record));
}

Value Records::requirement(Value tensor, Operation *at) {
  if (!nd::isTensor(tensor) || !canHaveGradient(tensor))
    return truth(before(at), false);
  tensor = itself(tensor);
  if (sure && sure->isSure(tensor, at))
    return truth(before(at), true);
  if (!sure && llvm::all_of(sharing.memory(tensor, true), [](Value origin) {
        return origin && nd::isNewTensor(origin.getDefiningOp());
      }))
    return truth(before(at), false);
  Operation *op = tensor.getDefiningOp();
  Value renewed = nd::isNewTensor(op) ? tensor : Value();
  bool mayHaveChanged = llvm::any_of(
      changesOf(tensor), [&](Operation *change) { return mayLeadTo(change, at, renewed); });
  if (mayHaveChanged || isChosen(tensor) || (isa<rt::UnboxOp>(op) && hasCaller))
    return ask("record_requires_grad", tensor, at);
  if (!mayView(op))
    return requirementAtBirth(tensor);
  Value source = requirement(op->getOperand(0), at);
  bool copyIsAlike = isRecorded(op) || matchPattern(source, m_Zero());
  return isSurelyView(op) || copyIsAlike ? source : ask("record_requires_grad", tensor, at);
}

Value Records::requirementAtBirth(Value tensor) {
  if (Value known = births.lookup(tensor))
    return known;
  Operation *op = tensor.getDefiningOp();
  // LibTorch's gradients may depend on more than their values do, as that of `relu` does.
  Value any = truth(before(op), op->hasAttr(kParameter) || presumed.contains(tensor) ||
                                    (isa<GradOp>(op) && isRecorded(op)));
  for (OpOperand &use : op->getOpOperands())
    if (isRecorded(op) && isDifferentiable(use) && !matchPattern(any, m_One())) {
      Value own = requirement(use.get(), op);
      any = before(op).createOrFold<arith::OrIOp>(own, any);
    }
  return births[tensor] = any;
}

//===-- Records -------------------------------------------------------------------------------===//

Value Records::recordOf(Value tensor) {
  tensor = itself(tensor);
  if (Value known = records.lookup(tensor))
    return known;
  ImplicitLocOpBuilder b(tensor.getLoc(), tensor.getContext());
  b.setInsertionPointAfterValue(tensor);
  auto unbox = tensor.getDefiningOp<rt::UnboxOp>();
  Value record = isChosen(tensor) ? chosenRecord(b, tensor)
                 : unbox          ? fetchedRecord(b, unbox)
                                  : newRecord(b, tensor);
  for (Operation *change : changesOf(tensor))
    if (followed.insert(change).second)
      tasks.emplace_back([this, change] { follow(change); });
  return records[tensor] = record;
}

Value Records::stateAtBirth(ImplicitLocOpBuilder &b, Value tensor) {
  Operation *op = tensor.getDefiningOp();
  GradState state = op->hasAttr(kParameter)     ? GradState::Leaf
                    : presumed.contains(tensor) ? GradState::Presumed
                                                : GradState::Computed;
  int64_t flags = op->hasAttr(kSealed) ? runtime::kSealed : 0;
  return boxed(b,
               b.createOrFold<arith::SelectOp>(requirementAtBirth(tensor), number(b, state, flags),
                                               number(b, GradState::Plain, flags)));
}

Value Records::newRecord(ImplicitLocOpBuilder &b, Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!mayView(op))
    return service(b, "new_list", {none(b), stateAtBirth(b, tensor)});
  Value source = op->getOperand(0);
  bool isItself = isa<nd::ContiguousOp>(op);
  if (isItself && isSurelyView(op))
    return recordOf(source);
  SmallVector<Value> operands{recordOf(source), stateAtBirth(b, tensor)};
  if (!isSurelyView(op)) {
    for (Value each : {source, tensor})
      operands.push_back(keyOf(b, each));
    operands.push_back(boxed(b, truth(b, isItself)));
  }
  return service(b, "new_view_record", operands);
}

/// The record passes through a list of one item, which leaves the branch or the loop as it is.
Value Records::chosenRecord(ImplicitLocOpBuilder &b, Value tensor) {
  if (auto select = tensor.getDefiningOp<arith::SelectOp>())
    return b.create<arith::SelectOp>(select.getCondition(), recordOf(select.getTrueValue()),
                                     recordOf(select.getFalseValue()));
  ImplicitLocOpBuilder start = atStart();
  Value slot = service(start, "new_list", none(start));
  Value first = boxed(start, start.create<arith::ConstantIntOp>(0, 64));
  for (OpOperand *choice : choicesOf(tensor))
    tasks.emplace_back([=, this] {
      Value record = recordOf(choice->get());
      ImplicitLocOpBuilder end = before(choice->getOwner());
      perform(end, "set_item", {slot, first, record});
    });
  return service(b, "get_item", {slot, first});
}

Value Records::fetchedRecord(ImplicitLocOpBuilder &b, rt::UnboxOp unbox) {
  if (!table) {
    ImplicitLocOpBuilder start = atStart();
    table = service(start, "new_dict", {});
  }
  bool isArgument = unbox->hasAttr(kArgument) || rt::isArgument(unbox);
  for (rt::BoxOp box : boxes)
    if (!isArgument && detailOf(box.getValue()) == detailOf(unbox) && mayRunBefore(box, unbox) &&
        !isFetched(itself(box.getValue())) && followed.insert(box).second)
      tasks.emplace_back([this, box]() mutable {
        Value record = recordOf(box.getValue());
        ImplicitLocOpBuilder next = after(box);
        perform(next, "record_remember", {table, box, record});
      });
  bool isPresumed = presumed.contains(isArgument ? unbox.getResult() : Value());
  Value state = boxed(b, number(b, isPresumed ? GradState::Presumed : GradState::Plain));
  return b
      .create<rt::CallOp>(table.getType(), "record_find", ValueRange{table, unbox.getBox(), state},
                          /*pure=*/false)
      .getResult();
}

void Records::follow(Operation *change) {
  Value flag;
  if (auto setter = dyn_cast<SetRequiresGradOp>(change))
    flag = setter.getFlag();
  else if (!isa<RetainGradOp>(change))
    flag = requirement(change->getOperand(1), change);
  if (nd::writtenBy(change) && matchPattern(flag, m_Zero()))
    return;
  Value record = recordOf(change->getOperand(0));
  ImplicitLocOpBuilder b = after(change);
  if (flag)
    perform(b, nd::writtenBy(change) ? "record_write" : "record_set_flag",
            {record, boxed(b, flag)});
  else
    perform(b, "record_retain", record);
}

void Records::complete() {
  while (!tasks.empty())
    for (std::function<void()> &task : std::exchange(tasks, {}))
      task();
}

} // namespace quench::autograd
