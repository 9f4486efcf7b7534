#include "conversions/TsToNd/Evaluator/Refusals.h"

#include "mlir/IR/Diagnostics.h"

#include <set>

using namespace mlir;

namespace quench::evaluation {

void report(ArrayRef<Refusal> refusals) {
  std::set<std::pair<const void *, std::string>> seen;
  for (const Refusal &refusal : refusals) {
    Location line = refusal.location;
    while (auto call = dyn_cast<CallSiteLoc>(line))
      line = call.getCallee();
    if (!seen.emplace(line.getAsOpaquePointer(), refusal.message).second)
      continue;
    InFlightDiagnostic diagnostic = emitError(refusal.location, refusal.message);
    if (!refusal.advice.empty())
      diagnostic.attachNote() << refusal.advice;
  }
}

} // namespace quench::evaluation
