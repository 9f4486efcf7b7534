// The primitives of lib/Operators/core/nd.py that concern gradients. Most emit one autograd
// operation.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Gradients/Parameters.h"
#include "dialects/autograd/IR/Autograd.h"

using namespace mlir;

namespace quench::autograd {

void Recorder::enter(ts::OperatorCallOp call) {
  operatorName = call.getCalleeAttr();
  givesTensors = llvm::any_of(call.getResultTypes(), [](Type type) {
    return type.walk([](ts::TensorType) { return WalkResult::interrupt(); }).wasInterrupted();
  });
}

void Recorder::notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) {
  if (!isa<nd::NdDialect, AutogradDialect>(op->getDialect()) ||
      isa<nd::CastOp, nd::SizeOp, nd::ConstantOp>(op))
    return;
  if (operatorName)
    op->setAttr(kOperator, operatorName);
  if (isa<nd::ContiguousOp>(op) && operatorOf(op) != kContiguous)
    return; // Like a cast, it is nearly always its source.
  if ((!records && !isa<RequestOp>(op)) || (isa<nd::LoadOp>(op) && !givesTensors))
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

/// The values of each list's items.
std::optional<SmallVector<SmallVector<Value>, 3>> tensorsOf(Evaluator &e, Facts lists) {
  SmallVector<SmallVector<Value>, 3> all;
  for (Fact list : lists) {
    if (!list->cell ||
        llvm::any_of(list->cell->items, [](Fact item) { return item->kind >= Kind::Union; }))
      return std::nullopt;
    all.push_back(
        llvm::map_to_vector(list->cell->items, [&](Fact item) { return e.valueOf(item); }));
  }
  return all;
}

Fact refuseList(Evaluator &e) {
  return e.refuse("the number, ranks and dtypes of these tensors must be known at compile time");
}

/// A graph that only the run may free counts as retained.
bool mayRetain(Evaluator &e, Fact retains) { return e.truthOf(retains) != false; }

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
  e.builder.create<SetRequiresGradOp>(args[0]->value, e.valueOf(args[1]));
  return e.none();
}

Fact retain(Evaluator &e, Facts args) {
  e.builder.create<RetainGradOp>(args[0]->value);
  return e.none();
}

Fact isWatched(Evaluator &e, Facts args) {
  return e.number(e.builder.create<RequiresGradOp>(args[0]->value));
}

Fact take(Evaluator &e, Facts args) {
  auto lists = tensorsOf(e, args.take_front(3));
  if (!lists)
    return refuseList(e);
  auto op = e.builder.create<GradOp>((*lists)[0], (*lists)[1], (*lists)[2], mayRetain(e, args[3]),
                                     /*create_graph=*/args[4]->truth);
  SmallVector<Fact> pairs;
  for (auto [input, gradient, used] :
       llvm::zip_equal(args[2]->cell->items, op.getGradients(), op.getUsed()))
    pairs.push_back(e.tuple({e.tensor(gradient, input->sizes), e.number(used)}));
  return e.list(pairs);
}

Fact backward(Evaluator &e, Facts args) {
  auto lists = tensorsOf(e, args.take_front(2));
  if (!lists)
    return refuseList(e);
  e.builder.create<BackwardOp>((*lists)[0], (*lists)[1], ValueRange(), ValueRange(), ValueRange(),
                               mayRetain(e, args[2]), /*create_graph=*/args[3]->truth);
  return e.none();
}

Fact stored(Evaluator &e, Facts args) {
  Value box = e.builder.create<GetGradOp>(e.builder.getType<rt::AnyType>(), args[0]->value);
  return e.unbox(box, e.decisions.join({Kind::None}, storable(e.formOf(args[0]))));
}

Fact declared(Evaluator &e, Facts args) {
  auto lists = tensorsOf(e, args.drop_front());
  if (!lists)
    return refuseList(e);
  auto [rule, variant] = StringRef(args[0]->text).split(':');
  auto op = e.builder.create<CustomOp>(
      rule, variant.empty() ? nullptr : e.builder.getStringAttr(variant), (*lists)[0], (*lists)[1]);
  SmallVector<Fact> same;
  for (auto [value, result] : llvm::zip_equal(op.getResults(), args[1]->cell->items))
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
    Value output = isInPlace ? tensorAt(0) : result->value, input = tensorAt(requiring);
    bool savesCopy = saved == kCopy || (isInPlace && saved == 0);
    Value tensor = savesCopy ? Value() : saved == kResult ? output : tensorAt(saved);
    if (output && input && (savesCopy || tensor))
      e.builder.create<SaveOp>(output, input, tensor, /*state=*/Value());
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
