#include "conversions/TsToNd/Evaluator/DefinitionCall.h"

#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Values/Encoded.h"
#include "conversions/TsToNd/Values/Handles.h"
#include "dialects/ts/Options.h"
#include "dialects/ts/UsersFunctions.h"

using namespace mlir;

namespace quench::evaluation {

static SmallVector<Fact> tensorsAmong(Facts facts) {
  return llvm::filter_to_vector(facts, [](Fact fact) { return fact->is(Kind::Tensor); });
}

static bool hasFailed(Fact result) { return result->is(Kind::Never) || result->isUnknown(); }

DefinitionCall::DefinitionCall(Evaluator &e, ts::OperatorCallOp op, ts::Definition definition)
    : e(e), op(op), definition(definition) {
  if (StringRef symbol = definition.symbol.getValue(); symbol.starts_with(ts::kUsersPrefix)) {
    function = e.model.lookUp<func::FuncOp>(symbol);
    return;
  }
  function = e.library.function(definition.symbol);
  if (StringRef schema = op.getCallee(); !e.userCall && schema.consume_front("aten::"))
    atenName = schema.split('.').first;
}

Fact DefinitionCall::run(Facts arguments) {
  SmallVector<Fact> rewritten;
  // The default executor's passes see the model's code, and not that of `--ops`.
  if (!e.userCall && definition.form == ts::Definition::Plain &&
      op.getCallee().starts_with("aten::") && !isUsers(op->getParentOfType<func::FuncOp>()) &&
      !e.model.has(ts::kEagerAttribute)) {
    rewritten.assign(arguments.begin(), arguments.end());
    if (Fact outcome = e.rewriteOperands(op, function, rewritten); outcome->is(Kind::Never))
      return outcome;
    arguments = rewritten;
    if (func::FuncOp variant = e.library.variantOf(function, ts::kExecutorVariant))
      function = variant;
  }
  if (!isUsers(function) && unexpectedEncoding(e, op.getCallee(), function, arguments))
    return e.splitAll(arguments, arguments.size(),
                      [&](Facts members) { return runOnEncoded(members); });

  switch (definition.form) {
  case ts::Definition::Plain:
    return plainForm(arguments);
  case ts::Definition::InPlace:
    return inPlaceForm(arguments);
  case ts::Definition::InPlaceView:
    return inPlaceViewForm(arguments);
  case ts::Definition::Out:
    return outForm(arguments);
  }
  llvm_unreachable("a definition has one of these forms");
}

Fact DefinitionCall::runOnEncoded(Facts arguments) {
  StringRef schema = op.getCallee();
  auto again = [&](Facts plain) { return e.callOperator(op, plain); };
  const Encoding *encoding = unexpectedEncoding(e, schema, function, arguments);
  if (!encoding)
    return again(arguments);
  if (definition.form == ts::Definition::Out || definition.form == ts::Definition::InPlaceView)
    return e.refuse(schema + " is not supported on " + encoding->noun);
  func::FuncOp variant =
      e.library.variantOf(e.library.function(definition.symbol), encoding->family);
  if (!variant || definition.form != ts::Definition::Plain)
    return callOnPlainTensors(e, schema, *encoding, arguments, again);
  return e.callDefinition(op, arguments,
                          [&](Facts bound) { return e.callLibrary(variant, bound); });
}

Fact DefinitionCall::compute(Facts arguments) {
  if (atenName.empty())
    return e.callLibrary(function, arguments);
  SmallVector<Fact> operands = tensorsAmong(arguments);
  auto hasAllKernels = [](Fact x) { return x->dtype() == QUENCH_F32 || x->dtype() == QUENCH_F64; };
  if (!operands.empty() && llvm::none_of(operands, hasAllKernels) &&
      e.callImplicit("check_kernel", {e.text(atenName), e.list(operands)})->is(Kind::Never))
    return e.never();
  return e.callLibrary(function, arguments);
}

/// What a map's input is a broadcast or another view of, if it is not one of the operands itself.
static Value sourceOf(Value input, Facts operands) {
  auto view = input.getDefiningOp<nd::ViewOp>();
  bool isOperand = llvm::any_of(operands, [&](Fact operand) { return operand->value == input; });
  return view && !isOperand ? view.getSource() : input;
}

/// Whether one map reads the operands, in their order. Tensors of rank 0 have no say in a layout.
static bool isOneMap(Fact result, Facts operands) {
  auto map = result->value.getDefiningOp<nd::MapOp>();
  if (!map)
    return false;
  SmallVector<Value> read, given;
  for (Value input : map.getInputs())
    if (Value source = sourceOf(input, operands); nd::typeOf(source).getRank() > 0)
      read.push_back(source);
  for (Fact operand : operands)
    if (!operand->sizes.empty())
      given.push_back(operand->value);
  return read == given;
}

Fact DefinitionCall::laidOut(Facts arguments, Fact result) {
  if (atenName.empty() || !result->is(Kind::Tensor) || result->sizes.size() < 2)
    return result;
  SmallVector<Fact> operands = tensorsAmong(arguments);
  auto map = result->value.getDefiningOp<nd::MapOp>();
  if (operands.empty() || (map && map.getDense()) || isOneMap(result, operands))
    return result;
  return e.callImplicit("laid_out_result", {e.text(atenName), e.list(operands), result});
}

Fact DefinitionCall::plainForm(Facts arguments) {
  auto call = [&](Facts bound) {
    return e.callDefinition(op, bound,
                            [&](Facts members) { return laidOut(members, compute(members)); });
  };
  bool hasSchema = ts::isPyTorchs(op.getCallee()) &&
                   arguments.size() == function.getNumArguments() &&
                   !function->hasAttr(ts::kWithoutSchemaAttribute);
  return hasSchema ? call(arguments) : callWithoutSchema(e, op, function, arguments, call);
}

Fact DefinitionCall::inPlaceForm(Facts arguments) {
  Fact outcome = e.callDefinition(op, arguments, [&](Facts members) {
    Fact result = compute(members);
    if (hasFailed(result))
      return result;
    SmallVector<Fact> inputs = tensorsAmong(members.drop_front());
    return e.userCall || inputs.empty()
               ? e.callImplicit("assign", {members[0], result})
               : e.callImplicit("assign_from", {members[0], e.list(inputs), result});
  });
  return outcome->is(Kind::Never) ? outcome : arguments[0];
}

static int64_t highestRank(const Form &form) {
  int64_t rank = 0;
  for (const Form &member : form.members())
    rank = std::max<int64_t>(rank, std::ssize(member.sizes));
  return rank;
}

Fact DefinitionCall::inPlaceViewForm(Facts arguments) {
  // A shared tensor's ranks must not grow with each evaluation, so the operator adds a dimension
  // only to those that it has met at first, and to one more.
  int64_t maxRank = e.decisions.firstRank(e.here(), highestRank(e.formOf(arguments[0]))) + 2;
  auto view = [&](Facts members) { return e.callLibrary(function, members); };
  auto change = [&](Fact tensor, Fact result) {
    if (hasFailed(result))
      return result;
    bool fits = e.canRebind(tensor) ||
                highestRank(e.formOf(result)) <= std::max(maxRank, highestRank(e.formOf(tensor)));
    return e.require(e.boolean(fits), "",
                     "a tensor has gained more dimensions in place than the model was compiled for")
               ? changeInPlace(e, tensor, result)
               : e.never();
  };
  if (!arguments[0]->is(Kind::Union))
    return change(arguments[0], e.callDefinition(op, arguments, view));
  if (!e.canRebind(arguments[0]))
    return e.callDefinition(op, arguments,
                            [&](Facts members) { return change(members[0], view(members)); });
  Fact result = e.callDefinition(op, arguments, view);
  arguments[0]->isSole = true; // Its members have served only this operator.
  return change(arguments[0], result);
}

Fact DefinitionCall::outForm(Facts arguments) {
  return e.callDefinition(op, arguments, [&](Facts members) {
    Facts outs = members.take_back(op.getNumResults());
    auto argumentFrom = [&](int64_t source) {
      return source >= 0              ? members[source]
             : source == ts::kLeftOut ? e.none()
                                      : e.integer(outs[0]->dtype());
    };
    int64_t draws = e.decisions.seededDraws();
    Fact result = e.callLibrary(function, llvm::map_to_vector(definition.sources, argumentFrom));
    if (hasFailed(result))
      return result;
    SmallVector<Fact> inputs = tensorsAmong(members.drop_back(outs.size())), written;
    for (auto [out, value] :
         llvm::zip(outs, outs.size() == 1 ? Facts(result) : Facts(result->items))) {
      if (e.decisions.seededDraws() > draws &&
          e.callImplicit("check_drawn_out", {out})->is(Kind::Never))
        return e.never();
      written.push_back(e.callImplicit("write_out", {upToDate(e, out), e.list(inputs), value}));
      if (written.back()->is(Kind::Never))
        return e.never();
    }
    return written.size() == 1 ? written[0] : e.tuple(written);
  });
}

} // namespace quench::evaluation
