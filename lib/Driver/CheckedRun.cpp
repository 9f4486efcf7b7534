#include "lib/Driver/CheckedRun.h"

#include "lib/Support/Faults.h"

#include "mlir/IR/Action.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/Pass.h"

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

static void reportInvalidCode(ModuleOp module, StringRef pass) {
  spreadLines(module);
  std::optional<std::pair<Location, std::string>> first;
  {
    ScopedDiagnosticHandler keep(module.getContext(), [&](Diagnostic &diagnostic) {
      if (!first)
        first.emplace(diagnostic.getLocation(), diagnostic.str());
    });
    if (succeeded(verify(module)) || !first)
      return;
  }
  InFlightDiagnostic error = emitError(first->first, "Quench has made invalid code for this line");
  error.attachNote() << "after " << pass << ": " << first->second;
  error.attachNote() << "this is a bug in Quench, and not in the model; please report it";
}

int runChecked(PassManager &passes, ModuleOp module) {
  // The verifier is all that runs between one pass and the next.
  MLIRContext *context = module.getContext();
  int depth = 0;
  StringRef lastPass;
  context->registerActionHandler([&](function_ref<void()> run, const tracing::Action &action) {
    if (const auto *execution = dyn_cast<PassExecutionAction>(&action); execution && depth == 0)
      lastPass = execution->getPass().getArgument();
    ++depth;
    run();
    --depth;
  });
  bool isInvalid = false;
  LogicalResult outcome = [&] {
    ScopedDiagnosticHandler hold(context, [&](Diagnostic &) {
      isInvalid |= depth == 0;
      return success(depth == 0);
    });
    return passes.run(module);
  }();
  context->registerActionHandler(nullptr);
  if (succeeded(outcome))
    return 0;
  if (!isInvalid)
    return kBadInput;
  reportInvalidCode(module, lastPass);
  return kOwnFault;
}

} // namespace quench
