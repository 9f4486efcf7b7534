// The primitives of lib/Operators/core/nd.py that concern gradients. Most emit one marker.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Gradients/Parameters.h"

using namespace mlir;

namespace quench::autograd {

void Recorder::enter(ts::OperatorCallOp call) {
  operatorName = call.getCalleeAttr();
  givesTensors = llvm::any_of(call.getResultTypes(), [](Type type) {
    return type.walk([](ts::TensorType) { return WalkResult::interrupt(); }).wasInterrupted();
  });
}

void Recorder::notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) {
  if (!isa<nd::NdDialect, ts::TsDialect>(op->getDialect()) ||
      isa<nd::CastOp, nd::SizeOp, nd::ConstantOp>(op))
    return;
  if (operatorName)
    op->setAttr(kOperator, operatorName);
  if (isa<nd::ContiguousOp>(op) && operatorOf(op) != kContiguous)
    return; // Like a cast, it is nearly always its source.
  if (!records || (isa<nd::LoadOp>(op) && !givesTensors))
    op->setAttr(kDetached, UnitAttr::get(op->getContext()));
}

} // namespace quench::autograd

namespace quench::evaluation {
namespace {

using namespace autograd;

/// Ends the path in a method that has to be evaluated again, with the recorder on.
template <Fact (*primitive)(Evaluator &, Facts)>
Fact recorded(Evaluator &e, Facts args) {
  if (e.recorder.isOn)
    return primitive(e, args);
  e.recorder.isWanted = true;
  return e.never();
}

/// The values of the items of the lists, one after another.
std::optional<SmallVector<Value>> operandsFrom(Evaluator &e, Facts lists) {
  SmallVector<Value> values;
  for (Fact list : lists) {
    if (!list->cell ||
        llvm::any_of(list->cell->items, [](Fact item) { return item->kind >= Kind::Union; }))
      return std::nullopt;
    for (Fact item : list->cell->items)
      values.push_back(e.valueOf(item));
  }
  return values;
}

Fact refuseList(Evaluator &e) {
  return e.refuse("the number, ranks and dtypes of these tensors must be known at compile time");
}

ts::OperatorCallOp mark(Evaluator &e, StringRef name, ValueRange operands, TypeRange results = {}) {
  return e.builder.create<ts::OperatorCallOp>(results, name, operands);
}

/// Whether the gradient can be differentiated in turn does not depend on the grad mode.
void setGraphOptions(Evaluator &e, Operation *marker, Fact retains, Fact creates) {
  if (creates->truth)
    marker->removeAttr(kDetached);
  else
    marker->setAttr(kDetached, e.builder.getUnitAttr());
  if (!creates->truth && e.truthOf(retains) == false)
    marker->setAttr(kFrees, e.builder.getUnitAttr());
}

Fact detached(Evaluator &e, Facts args) {
  args[0]->value.getDefiningOp()->setAttr(kDetach, e.builder.getUnitAttr());
  return args[0];
}

Fact setRecording(Evaluator &e, Facts args) {
  std::optional<bool> mode = e.truthOf(args[0]);
  if (!mode)
    return e.refuse("the grad mode must be known at compile time");
  return e.boolean(std::exchange(e.recorder.records, *mode));
}

Fact watch(Evaluator &e, Facts args) {
  mark(e, kWatch, {args[0]->value, e.valueOf(args[1])});
  return e.none();
}

Fact retain(Evaluator &e, Facts args) {
  mark(e, kRetain, args[0]->value);
  return e.none();
}

Fact isWatched(Evaluator &e, Facts args) {
  return e.number(mark(e, kRequires, args[0]->value, e.builder.getI1Type()).getResult(0));
}

Fact take(Evaluator &e, Facts args) {
  auto operands = operandsFrom(e, args.take_front(3));
  if (!operands)
    return refuseList(e);
  Facts inputs = args[2]->cell->items;
  SmallVector<Type> types;
  for (Fact input : inputs)
    types.append({input->value.getType(), e.builder.getI1Type()});
  ts::OperatorCallOp marker = mark(e, kTake, *operands, types);
  setGraphOptions(e, marker, args[3], args[4]);
  SmallVector<Fact> pairs;
  for (auto [index, input] : llvm::enumerate(inputs))
    pairs.push_back(e.tuple({e.tensor(marker.getResult(2 * index), input->sizes),
                             e.number(marker.getResult(2 * index + 1))}));
  return e.list(pairs);
}

Fact backward(Evaluator &e, Facts args) {
  auto operands = operandsFrom(e, args.take_front(2));
  if (!operands)
    return refuseList(e);
  setGraphOptions(e, mark(e, kBackward, *operands), args[2], args[3]);
  return e.none();
}

Fact stored(Evaluator &e, Facts args) {
  Value box = mark(e, kStored, args[0]->value, e.builder.getType<rt::AnyType>()).getResult(0);
  return e.unbox(box, e.decisions.join({Kind::None}, storable(e.formOf(args[0]))));
}

Fact declared(Evaluator &e, Facts args) {
  auto operands = operandsFrom(e, args.drop_front());
  if (!operands)
    return refuseList(e);
  Facts results = args[1]->cell->items;
  ts::OperatorCallOp marker =
      mark(e, kDeclared, *operands, ValueRange(*operands).take_front(results.size()).getTypes());
  marker->setAttr(kRule, e.builder.getStringAttr(args[0]->text));
  SmallVector<Fact> same;
  for (auto [value, result] : llvm::zip(marker.getResults(), results))
    same.push_back(e.tensor(value, result->sizes));
  return e.list(same);
}

} // namespace

Fact noteSavedTensors(Evaluator &e, ts::OperatorCallOp op, Facts operands, Fact result) {
  StringRef name = op.getCallee().split('.').first;
  if (!e.recorder.isOn || !e.recorder.records || !result->is(Kind::Tensor) ||
      !name.consume_front("aten::"))
    return result;
  bool isInPlace = name.consume_back("_");
  bool hasBatch = llvm::any_of(operands, [](Fact operand) { return operand->sizes.size() > 2; });
  auto [known, isNew] = e.recorder.savedTensors.try_emplace({name, hasBatch});
  if (isNew)
    if (Fact all = e.callImplicit("saved_tensors", {e.text(name), e.boolean(hasBatch)}); all->cell)
      for (Fact pair : all->cell->items)
        known->second.emplace_back(*e.constantOf(pair->items[0]), *e.constantOf(pair->items[1]));

  constexpr int64_t kResult = -1, kCopy = -2;
  auto tensorAt = [&](int64_t index) {
    Fact fact = index == kResult               ? result
                : index < std::ssize(operands) ? operands[index]
                                               : e.none();
    return fact->is(Kind::Tensor) ? fact->value : Value();
  };
  for (auto [requiring, saved] : known->second) {
    SmallVector<Value> values{isInPlace ? tensorAt(0) : result->value, tensorAt(requiring)};
    if (saved != kCopy && !(isInPlace && saved == 0))
      values.push_back(saved == kResult ? Value(values[0]) : tensorAt(saved));
    if (!llvm::is_contained(values, Value()))
      mark(e, kSaves, values);
  }
  return result;
}

ArrayRef<Builtin> gradientBuiltins() {
  constexpr Receiver A = Receiver::Anything;
  static const Builtin builtins[] = {
      {"nd::set_recording", A, recorded<setRecording>},
      {"nd::detached", A, detached},
      {"nd::is_marked", A,
       [](Evaluator &e, Facts args) { return askRequirement(e, args[0]->value); }},
      {"nd::watch", A, recorded<watch>},
      {"nd::unmark", A,
       [](Evaluator &e, Facts args) {
         unmark(e, args[0]->value);
         return e.none();
       }},
      {"nd::retain", A, recorded<retain>},
      {"nd::is_watched", A, recorded<isWatched>},
      {"nd::gradients", A, recorded<take>},
      {"nd::backward", A, recorded<backward>},
      {"nd::stored_gradient", A, recorded<stored>},
      {"nd::declared", A, recorded<declared>},
  };
  return builtins;
}

} // namespace quench::evaluation
