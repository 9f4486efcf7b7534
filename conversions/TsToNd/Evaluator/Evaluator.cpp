// Walks blocks and calls.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Evaluator/PrintedTypes.h"
#include "dialects/ts/Unchecked.h"
#include "lib/Support/Limits.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using llvm::SaveAndRestore;

namespace quench::evaluation {

Evaluator::Evaluator(MLIRContext *context, Decisions &decisions, const Model &model,
                     Library &library, std::vector<Refusal> &refusals)
    : Emitter(context, decisions), model(model), library(library), refusals(refusals),
      checksTypes(model.has(ts::kUncheckedAttribute)) {
  hasRuntime = model.exit().empty();
}

Fact Evaluator::refuse(const Twine &message, const Twine &advice) {
  if (isPastLimit(refusals))
    return never();
  std::string prefix;
  if (auto op = dyn_cast_if_present<ts::OperatorCallOp>(userCall))
    prefix = (op.getCallee() + ": ").str();
  refusals.push_back({builder.getLoc(), prefix + message.str(), advice.str()});
  return never();
}

Fact Evaluator::exceed(const Twine &message, const Twine &advice) {
  refuse(message, advice);
  refusals.back().isLimit = true;
  return never();
}

Fact Evaluator::invoke(func::FuncOp function, Facts arguments) {
  return call(function, arguments, /*isLibrary=*/false);
}

Fact Evaluator::call(func::FuncOp function, Facts arguments, bool isLibrary) {
  if (depth == kMaxCallDepth)
    return exceed("calls are nested more than " + Twine(kMaxCallDepth) + " deep", "");
  Location location = builder.getLoc();
  if (!userCall)
    libraryIterations = 0;
  Environment frame;
  SaveAndRestore inFrame(environment, &frame);
  SaveAndRestore deeper(depth, depth + 1);
  SaveAndRestore inContext(context, decisions.child(here(), function));
  SaveAndRestore called(callers,
                        isa<UnknownLoc>(location) || !operation ? callers : LocationAttr(location));
  SaveAndRestore inLibrary(userCall, isLibrary && !userCall ? operation : userCall);
  Fact results = evaluate(function.getBody().front(), arguments);
  builder.setLoc(location);
  return results->items.size() == 1 ? results->items[0] : results;
}

Fact Evaluator::evaluate(Block &block, Facts arguments) {
  if (isPastLimit(refusals))
    return never();
  if (blockDepth == kMaxBlockDepth)
    return exceed("blocks are nested more than " + Twine(kMaxBlockDepth) + " deep",
                  "what follows an early return counts as nested in it");
  if (factCount() > kMaxFacts || ++blocks > kMaxBlocks)
    return exceed("the method is too large, with its calls inlined and its loops unrolled",
                  "split it into methods, or repeat in a loop what it writes out");
  SaveAndRestore nested(blockDepth, blockDepth + 1);
  for (auto [parameter, argument] : llvm::zip_equal(block.getArguments(), arguments))
    (*environment)[parameter] = argument;
  SaveAndRestore outer(operation);
  SaveAndRestore open(contextManagers);
  for (Operation &op : block) {
    bool isYield = isa<ts::YieldOp>(op);
    if (!userCall && !isYield) // Library code stands at the user's line.
      builder.setLoc(callers ? CallSiteLoc::get(op.getLoc(), callers) : op.getLoc());
    SmallVector<Fact> operands;
    for (OpOperand &use : op.getOpOperands())
      if (operands.emplace_back(operandOf(use))->is(Kind::Never))
        return operands.back();
    if (isYield)
      return results(operands);

    operation = &op;
    Fact result = evaluate(op, operands);
    if (observer)
      observer->evaluated(op, operands, result, /*isInLibrary=*/userCall != nullptr);
    if (result->is(Kind::Never))
      return result;
    bool several = op.getNumResults() != 1 || isa<ts::IfOp, ts::LoopOp, ts::UnpackOp>(op);
    for (OpResult value : op.getResults())
      (*environment)[value] =
          several && result->is(Kind::Tuple) ? result->items[value.getResultNumber()] : result;
    if (checksTypes && !userCall)
      if (Fact refused = checkPrintedTypes(*this, op, [&](Value v) { return environment->at(v); }))
        return refused;
  }
  llvm_unreachable("a block ends in ts.yield");
}

Fact Evaluator::evaluate(Operation &op, Facts in) {
  if (auto call = dyn_cast<ts::InvokeOp>(op)) {
    if (userCall)
      return callLibrary(library.function(call.getCalleeAttr()), in);
    SaveAndRestore open(contextManagers);
    if (call.getFork())
      llvm::erase_if(contextManagers, [&](Fact manager) { return isAutocast(manager); });
    return invoke(model.lookUp<func::FuncOp>(call.getCallee()), in);
  }
  if (auto call = dyn_cast<ts::OperatorCallOp>(op))
    return callOperator(call, in);
  // Only the first operand steers these; an Unknown among the others is just passed on.
  size_t steering = isa<ts::MethodCallOp>(op) ? 1 : isa<ts::LoopOp>(op) ? 2 : in.size();
  if (llvm::any_of(in.take_front(steering), [](Fact fact) { return fact->isUnknown(); }))
    return evaluateUnknown(op, in);
  if (isa<ts::UnpackOp, ts::GetAttrOp, ts::SetAttrOp, ts::MethodCallOp, ts::IfOp, ts::RaiseOp,
          ts::IsInstanceOp>(op) &&
      in[0]->is(Kind::Undefined))
    return unreachable(*this);

  return TypeSwitch<Operation *, Fact>(&op)
      .Case([&](ts::ConstantOp op) { return graphConstant(op.getValue()); })
      .Case([&](ts::UninitializedOp) { return make({Kind::Undefined}); })
      .Case([&](ts::BuildOp op) { return build(op, in); })
      .Case([&](ts::UnpackOp op) { return unpack(*this, in[0], op.getNumResults()); })
      .Case([&](ts::CastOp op) { return narrow(in[0], op.getType()); })
      .Case([&](ts::IsInstanceOp op) { return isInstance(op, in[0]); })
      .Case([&](ts::RaiseOp op) { return raise(op.getException(), in[0]); })
      .Case([&](ts::IfOp op) { return evaluateIf(op, in[0]); })
      .Case([&](ts::LoopOp op) {
        return keyOrder.aroundLoop(*this, op, [&] { return evaluateLoop(op, in); });
      })
      .Case([&](ts::GetAttrOp op) {
        return split(in[0], [&](Fact object) { return getField(object, op.getName()); });
      })
      .Case([&](ts::SetAttrOp op) {
        return split(in[0], [&](Fact object) { return setField(object, op.getName(), in[1]); });
      })
      .Case([&](ts::MethodCallOp op) {
        bool isWith = op.getWith(), enters = op.getCallee() == "__enter__";
        if (isWith && !enters && !contextManagers.empty())
          contextManagers.pop_back();
        Fact result = split(in[0], [&](Fact self) { return callMethod(self, op.getCallee(), in); });
        if (isWith && enters)
          contextManagers.push_back(in[0]);
        return result;
      })
      .Default(
          [&](Operation *op) { return refuse("cannot evaluate " + op->getName().getStringRef()); });
}

/// The output will be thrown away; all that matters is to reach the remaining operators.
Fact Evaluator::evaluateUnknown(Operation &op, Facts operands) {
  Fact unknown = make({Kind::Unknown});
  for (Region &region : op.getRegions())
    evaluate(region.front(), std::vector(region.getNumArguments(), unknown));
  if (isa<ts::SetAttrOp>(op) && operands[0]->cell)
    operands[0]->cell->spoiled = true;
  return unknown;
}

Fact Evaluator::callMethod(Fact self, StringRef name, Facts arguments) {
  ts::ClassOp type = classOf(self->kind, self->detail);
  auto symbol = type ? type.getMethods().getAs<FlatSymbolRefAttr>(name) : nullptr;
  if (!symbol)
    return refuse("no definition of method " + name + (type ? " in " + type.getName().str() : ""));
  SmallVector<Fact> bound(arguments);
  bound[0] = self;
  SaveAndRestore inUserCode(userCall, static_cast<Operation *>(nullptr));
  return invoke(model.lookUp<func::FuncOp>(symbol.getValue()), bound);
}

Fact Evaluator::raise(StringRef exception, Fact message) {
  SaveAndRestore open(contextManagers);
  SaveAndRestore name(recorder.operatorName); // The operator goes on where it has not raised.
  SaveAndRestore givesTensors(recorder.givesTensors);
  while (!contextManagers.empty()) {
    Fact manager = contextManagers.back();
    contextManagers.pop_back();
    Fact left = split(manager, [&](Fact self) {
      return callMethod(self, "__exit__", {self, none(), none(), none()});
    });
    if (left->is(Kind::Never))
      return left;
  }
  return Emitter::raise(exception, message);
}

Fact Evaluator::build(ts::BuildOp op, Facts items) {
  if (isOversized(items))
    return exceed("this value holds more than " + Twine(kMaxParts) +
                      " tuples and containers, or nests them more than " + Twine(kMaxPartDepth) +
                      " deep",
                  "keep its parts side by side in one list");
  if (isa<TupleType>(op.getType()))
    return tuple(items);
  if (isa<ts::ListType>(op.getType()))
    return list(items);
  if (isa<ts::DictType>(op.getType()))
    return buildDictionary(*this, items);
  ts::ClassOp type = model.classOf(op.getType());
  return container(Kind::Object, here(),
                   std::vector(type.getFields().size(), make({Kind::Undefined})),
                   model.numberOf(type));
}

} // namespace quench::evaluation
