#include "lib/Inference/Oracle.h"

#include "dialects/autograd/IR/Autograd.h"
#include "lib/Support/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace quench::evaluation;

namespace quench::inference {
namespace {

/// What it costs to start an evaluation, in steps.
constexpr int64_t kStepsToStart = 2000;
/// About how much longer a method takes to compile if it has to be differentiated.
constexpr int64_t kCostOfGradients = 8;
/// A run-time list may hold its like.
constexpr int kMaxResultDepth = 6;

std::optional<InputType> typeOf(Decisions &decisions, const Form &form, int depth);

/// A union, unless all have one type.
std::optional<InputType> anyOf(Decisions &decisions, ArrayRef<Form> forms, int depth) {
  InputType any{InputType::Union};
  std::set<std::string> seen;
  for (const Form &form : forms)
    for (const Form &member : form.members()) {
      std::optional<InputType> type = typeOf(decisions, member, depth + 1);
      if (!type)
        return std::nullopt;
      if (seen.insert(type->spell()).second)
        any.items.push_back(*type);
    }
  if (any.items.empty())
    return std::nullopt;
  return any.items.size() == 1 ? any.items[0] : any;
}

/// All sizes are dynamic, as a later call may give others.
std::optional<InputType> typeOf(Decisions &decisions, const Form &form, int depth) {
  if (depth > kMaxResultDepth)
    return std::nullopt;
  switch (form.kind) {
  case Kind::None:
    return InputType{InputType::None};
  case Kind::Bool:
    return InputType{InputType::Bool};
  case Kind::Int:
    return InputType{InputType::Int};
  case Kind::Float:
    return InputType{InputType::Float};
  case Kind::Tensor:
    return openTensor(static_cast<DType>(form.detail & 0xff), std::ssize(form.sizes));
  case Kind::Union:
    return anyOf(decisions, form.items, depth);
  case Kind::List: {
    std::vector<Form> items =
        form.isVirtual ? form.items : std::vector{decisions.peek(form.site).elements};
    std::optional<InputType> element = anyOf(decisions, items, depth);
    return element ? std::optional(InputType{InputType::List, {*element}}) : std::nullopt;
  }
  case Kind::Tuple: {
    InputType tuple{InputType::Tuple};
    for (const Form &item : form.items)
      if (std::optional<InputType> type = typeOf(decisions, item, depth + 1))
        tuple.items.push_back(*type);
    return tuple.items.size() == form.items.size() ? std::optional(tuple) : std::nullopt;
  }
  default:
    return std::nullopt;
  }
}

void addResults(Decisions &decisions, const Form &form, std::vector<InputType> &results) {
  if (std::optional<InputType> type = typeOf(decisions, form, 0))
    results.push_back(*type);
  if (form.kind == Kind::Tuple)
    for (const Form &item : form.items)
      addResults(decisions, item, results);
}

/// Gives the arguments of a new function, in which the evaluator then emits its code.
ValueRange startFunction(Evaluator &evaluator, ModuleOp output, size_t parameters) {
  ImplicitLocOpBuilder &builder = evaluator.builder;
  Type any = builder.getType<rt::AnyType>();
  builder.setInsertionPointToEnd(output.getBody());
  auto function = builder.create<func::FuncOp>(
      "draft", builder.getFunctionType(SmallVector<Type>(parameters, any), any));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  return function.getArguments();
}

} // namespace

std::optional<Outcome> Oracle::evaluateOnce(const Signature &signature, const Draft &draft,
                                            Conditions conditions, Decisions &decisions) {
  MLIRContext *context = signature.function->getContext();
  context->loadDialect<nd::NdDialect, rt::RtDialect, autograd::AutogradDialect, arith::ArithDialect,
                       math::MathDialect, scf::SCFDialect>();
  OwningOpRef<ModuleOp> output = ModuleOp::create(UnknownLoc::get(context));
  std::vector<Refusal> refusals;
  budget -= kStepsToStart;
  decisions.begin();
  Evaluator initializer(context, decisions, model, library, refusals);
  startFunction(initializer, *output, 0);
  initializer.initializeState();

  Evaluator evaluator(context, decisions, model, library, refusals);
  ValueRange arguments = startFunction(evaluator, *output, signature.parameters.size());
  if (takesGradients)
    evaluator.recorder.attachTo(evaluator.builder);
  Tracker tracker(evaluator, draft, conditions, budget);
  evaluator.observer = &tracker;
  ArgumentCase plain;
  plain.readsDictionaries = true;
  Fact result = evaluateMethod(evaluator, signature, arguments, plain);
  Outcome outcome = tracker.finish(result, /*isRefused=*/!refusals.empty());
  if (evaluator.recorder.isWanted) {
    takesGradients = true;
    decisions = {};
    return std::nullopt;
  }
  if (decisions.isStale() && !outcome.isCutShort)
    return std::nullopt;
  addResults(decisions, evaluator.formOf(result), outcome.results);
  return outcome;
}

Outcome Oracle::ask(const Draft &draft, Conditions conditions) {
  std::optional<Signature> signature = llvm::expectedToOptional(
      resolveSignature(model, {method, draft.spell()}, /*withHooks=*/true));
  if (!signature)
    return {};
  for (Parameter &parameter : MutableArrayRef(signature->parameters).take_front(draft.types.size()))
    parameter.fallback = nullptr;
  Decisions decisions;
  int64_t before = budget;
  for (int attempt = 0; attempt < kMaxEvaluations && !isExhausted(); ++attempt)
    if (std::optional<Outcome> outcome = evaluateOnce(*signature, draft, conditions, decisions)) {
      outcome->cost = (before - budget) * (takesGradients ? kCostOfGradients : 1);
      return std::move(*outcome);
    }
  return {.isCutShort = true};
}

} // namespace quench::inference
