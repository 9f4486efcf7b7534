#include "lib/Driver/CheckedRun.h"

#include "conversions/CheckStage/Passes.h"
#include "lib/Support/Process/Faults.h"

#include "mlir/IR/Action.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Process.h"

using namespace mlir;

namespace quench {

static bool hasLine(Operation *op) {
  return op->getLoc()->findInstanceOf<FileLineColLoc>() != nullptr;
}

/// Code that has no line takes that of the next code which has one, or else that of the last.
static void spreadLines(ModuleOp module) {
  std::vector<Operation *> waiting;
  auto give = [&](Location line) {
    for (Operation *op : std::exchange(waiting, {}))
      op->setLoc(line);
  };
  Location last = module.getLoc();
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (hasLine(op))
      give(last = op->getLoc());
    else
      waiting.push_back(op);
  });
  give(last);
}

struct Finding {
  Location location;
  std::string message;
};

/// The verifier's finding is sought again once all code has a line. A stage's check leaves the
/// module valid, so its own stands.
static void reportInvalidCode(ModuleOp module, StringRef pass, Finding finding) {
  spreadLines(module);
  {
    bool isFirst = true;
    ScopedDiagnosticHandler keep(module.getContext(), [&](Diagnostic &diagnostic) {
      if (std::exchange(isFirst, false))
        finding = {diagnostic.getLocation(), diagnostic.str()};
    });
    (void)verify(module);
  }
  InFlightDiagnostic error =
      emitError(finding.location, "Quench has made invalid code for this line");
  error.attachNote() << "found after " << pass << ": " << finding.message;
  error.attachNote() << "this is a bug in Quench, and not in the model; please report it";
}

int runChecked(PassManager &passes, ModuleOp module) {
  passes.enableVerifier(llvm::sys::Process::GetEnv("QUENCH_VERIFY_EACH").has_value());
  // Only the verifier and the stages' checks run at depth 0.
  MLIRContext *context = module.getContext();
  int depth = 0;
  StringRef lastPass = "reading the model";
  context->registerActionHandler([&](function_ref<void()> run, const tracing::Action &action) {
    if (const auto *execution = dyn_cast<PassExecutionAction>(&action); execution && depth == 0) {
      if (execution->getPass().getArgument() == kCheckStage)
        return run();
      lastPass = execution->getPass().getArgument();
    }
    ++depth;
    run();
    --depth;
  });
  std::optional<Finding> invalid;
  LogicalResult outcome = [&] {
    ScopedDiagnosticHandler hold(context, [&](Diagnostic &diagnostic) {
      if (depth == 0 && !invalid)
        invalid = {diagnostic.getLocation(), diagnostic.str()};
      return success(depth == 0);
    });
    return passes.run(module);
  }();
  context->registerActionHandler(nullptr);
  if (succeeded(outcome))
    return 0;
  if (!invalid)
    return kBadInput;
  reportInvalidCode(module, lastPass, *invalid);
  return kOwnFault;
}

} // namespace quench
