// The pass nd-differentiate. In goes nd code with autograd operations; out comes plain nd code.
#include "conversions/Differentiate/Differentiate.h"

#include "conversions/Differentiate/Preconditions.h"
#include "conversions/Differentiate/Records.h"
#include "conversions/Differentiate/Requests.h"
#include "conversions/Passes.h"
#include "dialects/ts/Options.h"
#include "lib/Support/Limits.h"
#include "lib/Support/Resources.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"

namespace quench {
#define GEN_PASS_DEF_DIFFERENTIATE
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;
using namespace quench::evaluation;

namespace quench::autograd {
namespace {

struct Outcome {
  std::vector<Refusal> refusals;
  Identities identities;
};

/// As under torch.no_grad, `requires_grad` is true of parameters, of the arguments that the caller
/// has marked, and of their views.
void answerUnderNoGrad(func::FuncOp function, const Model &model, Outcome &outcome) {
  if (SmallVector<RequiresGradOp> queries = opsIn<RequiresGradOp>(function); !queries.empty()) {
    if (std::optional<Refusal> refusal = findUnsupportedCode(function))
      return outcome.refusals.push_back(*refusal);
    Sharing sharing(function);
    Records records(function, sharing, nullptr, {}, !model.has(ts::kSideExitAttribute));
    for (RequiresGradOp query : queries)
      if (!query.use_empty())
        query.replaceAllUsesWith(records.requirement(query.getTensor(), query));
    records.complete();
  }
  function.walk([](Operation *op) {
    if (isa<RequiresGradOp, SetRequiresGradOp>(op))
      return op->erase();
    if (isa<nd::ViewOp>(op))
      for (StringRef name : {kParameter, kDetach})
        op->removeAttr(name);
  });
}

/// The rules are evaluated as optimistically as any code, so each attempt works on a copy.
void answerWithGradients(func::FuncOp function, const Model &model, Library &library,
                         Outcome &outcome) {
  for (std::optional<Refusal> refusal :
       {findUnsupportedCode(function), findUnknownRule(function, library)})
    if (refusal)
      return outcome.refusals.push_back(*refusal);
  Decisions decisions;
  for (int attempt = 0; attempt < kMaxEvaluations; ++attempt) {
    decisions.begin();
    std::vector<Refusal> refusals;
    OwningOpRef<func::FuncOp> copy = function.clone();
    Evaluator evaluator(function.getContext(), decisions, model, library, refusals);
    outcome.identities = answerRequests(evaluator, *copy);
    if (isPastLimit(refusals)) // The others may rest on beliefs that are stale.
      return outcome.refusals.push_back(refusals.back());
    if (decisions.isStale())
      continue;
    if (!refusals.empty())
      return llvm::append_range(outcome.refusals, refusals);
    function.getBody().takeBody(copy->getBody());
    function->removeAttr(kTakesGradients);
    return;
  }
  outcome.refusals.push_back({function.getLoc(), "the types in this gradient keep changing"});
}

struct Differentiate : impl::DifferentiateBase<Differentiate> {
  Differentiate() = default;
  Differentiate(Library &library, Outcome &outcome)
      : callersLibrary(&library), callersOutcome(&outcome) {}

  void runOnOperation() override {
    if (callersOutcome)
      return run(*callersLibrary, *callersOutcome);
    std::unique_ptr<Library> library =
        Library::open(&getContext(), resourcePath("operators.mlirbc"));
    if (!library)
      return signalPassFailure();
    Outcome outcome;
    run(*library, outcome);
    report(outcome.refusals);
  }

  void run(Library &library, Outcome &outcome) {
    Model options(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (takesGradients(function))
        answerWithGradients(function, options, library, outcome);
      else
        answerUnderNoGrad(function, options, outcome);
    if (!outcome.refusals.empty())
      signalPassFailure();
  }

  Library *callersLibrary = nullptr;
  Outcome *callersOutcome = nullptr;
};

} // namespace

Identities differentiate(func::FuncOp function, const Model &model, Library &library,
                         std::vector<Refusal> &refusals) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  module.get()->setAttrs(model.attributes());
  func::FuncOp only = function.cloneWithoutRegions();
  module->push_back(only);
  only.getBody().takeBody(function.getBody());

  Outcome outcome;
  PassManager passes(function.getContext());
  passes.enableVerifier(false); // The caller's own output is verified, once it is complete.
  passes.addPass(std::make_unique<Differentiate>(library, outcome));
  if (succeeded(passes.run(*module)))
    function->removeAttr(kTakesGradients);
  function.getBody().takeBody(only.getBody());
  llvm::append_range(refusals, outcome.refusals);
  return outcome.identities;
}

} // namespace quench::autograd
