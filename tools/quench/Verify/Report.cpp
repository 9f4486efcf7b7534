#include "tools/quench/Verify/Report.h"

#include "lib/Support/Printable.h"
#include "tools/quench/ArgumentTypes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace quench {

static std::string describe(const Difference &difference, bool asMean) {
  if (!difference.mismatch.empty())
    return difference.mismatch;
  if (difference.error == 0)
    return "equal";
  if (!asMean)
    return formatv("error {0:e1}", difference.error);
  return formatv(difference.tolerance == 0 ? "{0:p1} differ" : "RMS error {0:e1}",
                 difference.meanError);
}

bool Report::add(const std::string &title, const Call &call, const Comparison &comparison,
                 const Comparison *seeded) {
  outs() << title << printable(spellCall(call)) << '\n';
  Finding finding = add(comparison, seeded);
  ++calls;
  differing += finding == Finding::Differs;
  matching += finding == Finding::Matches;
  hasMatched[call.method] |= finding == Finding::Matches;
  outs().flush();
  return finding != Finding::Differs;
}

Report::Finding Report::judge(const Difference &difference) const {
  if (difference.isRandom || tolerance.accepts(difference))
    return Finding::Matches;
  return difference.isUnstable ? Finding::ProvesNothing : Finding::Differs;
}

Report::Finding Report::add(const Comparison &comparison, const Comparison *seeded) {
  auto differs = [&](const Difference &d) { return judge(d) == Finding::Differs; };
  bool oneRaises = comparison.ourError.has_value() != comparison.theirError.has_value();
  // The variant has no say in what the model itself gets wrong.
  bool usesSeeded = seeded && (!oneRaises || comparison.raisesAtRandom) &&
                    none_of(comparison.differences, differs);
  const auto &[ourError, theirError, raisesAtRandom, differences] =
      usesSeeded ? *seeded : comparison;
  isRandom |= usesSeeded;
  if (ourError && theirError) {
    outs() << "  both raise: " << printable(theirError->message) << '\n';
    return Finding::ProvesNothing;
  }
  if (ourError || theirError) {
    const Raised &error = ourError ? *ourError : *theirError;
    outs() << "  DIFFERS: only " << (ourError ? "Quench" : theirName)
           << " raises: " << printable(error.message)
           << (error.line.empty() ? "" : "\n  at " + printable(error.line)) << '\n';
    return Finding::Differs;
  }
  Finding worst = Finding::Matches;
  for (const Difference &difference : differences) {
    // A long list has one line, for itself or for its worst item.
    auto isDrawn = [&](const Difference &own) {
      return own.isRandom &&
             (difference.path.starts_with(own.path) || own.path.starts_with(difference.path));
    };
    worst = std::max(worst, add(difference, usesSeeded && any_of(comparison.differences, isDrawn)));
  }
  return worst;
}

Report::Finding Report::add(const Difference &difference, bool isSeeded) {
  Finding finding = judge(difference);
  std::string outcome = difference.isRandom ? "random" : describe(difference, tolerance.isRounded);
  if (finding == Finding::ProvesNothing)
    outcome = formatv("not compared: rounding decides {0}'s own sizes", theirName);
  if (finding == Finding::Matches && !difference.isRandom && difference.tolerance != 0)
    cost = std::max(cost, difference.meanError);
  outs() << formatv("  {0,-18} {1,-22} {2}{3}{4}\n", printable(difference.path, ""),
                    printable(difference.type, ""), isSeeded ? "random; with one seed, " : "",
                    printable(outcome, ""), finding == Finding::Differs ? "  DIFFERS" : "");
  return finding;
}

void Report::add(ArrayRef<Parting> partings, ArrayRef<Call> calls) const {
  for (auto [index, parting] : enumerate(partings)) {
    std::string text = index == 0
                           ? "the two first part in "
                           : "that may be a tie; from operands that agree, they part again in ";
    text += parting.operation;
    if (!parting.module.empty())
      text += " of " + parting.module;
    if (parting.executions > 1)
      text += formatv(", in iteration {0} of {1}", parting.execution, parting.executions);
    if (calls.size() > 1)
      text += formatv(", in call {0}", parting.call + 1);
    const Difference &difference = parting.difference;
    outs() << printable(text + ": " + difference.type + ", " +
                        describe(difference, /*asMean=*/difference.tolerance == 0) +
                        parting.traceback + "\n");
  }
}

Error Report::verdict() const {
  if (differing)
    return createStringError(
        formatv("{0} of {1} calls differ from {2}", differing, calls, theirName));
  for (const auto &[method, matches] : hasMatched)
    if (!matches)
      return createStringError("every call of " + method +
                               " raised or was unstable, so nothing was compared; give arguments "
                               "that it takes");
  if (isRandom)
    outs() << "the model is random, so what it draws was compared with one seed on both sides\n";
  if (tolerance.isRounded)
    outs() << formatv("the rounding costs an RMS error of at most {0:e1}\n", cost);
  else
    outs() << matching << (matching == 1 ? " call matches" : " calls match") << ' ' << theirName
           << '\n';
  return Error::success();
}

} // namespace quench
