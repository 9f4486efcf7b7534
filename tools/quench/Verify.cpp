#include "tools/quench/Verify.h"

#include "lib/Driver/Compile.h"
#include "lib/Support/Files.h"
#include "lib/Support/Printable.h"
#include "quench/load.hpp"
#include "tools/quench/ArgumentTypes.h"
#include "tools/quench/Literals.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace llvm;

namespace quench {
namespace {

constexpr Scale kScales[] = {{1, 1, 0}, {2, 5, 2}, {3, 32, 0}, {2, 64, 16}, {33, 7, 2}};

class Report {
public:
  Report(Invocation &ours, Reference &reference, int64_t method, std::optional<double> tolerance,
         bool isRounded)
      : ours(ours), reference(reference), method(method), tolerance(tolerance),
        isRounded(isRounded) {}

  void addCall(ArrayRef<QuenchValue> arguments) {
    std::string call = formatv(
        "{0}({1})", ours.api.method(method)->name,
        join(map_to_vector(arguments,
                           [&](QuenchValue x) { return spellType(ours, x, /*withValues=*/true); }),
             ", "));
    if (!seen.insert(call).second)
      return;
    outs() << printable(call) << '\n';
    outs().flush();
    Comparison comparison = reference.compare(ours, method, arguments);
    if (comparison.ourError && comparison.theirError) {
      outs() << "  both raise: " << printable(*comparison.theirError) << '\n';
    } else if (comparison.ourError || comparison.theirError) {
      outs() << "  DIFFERS: only " << (comparison.ourError ? "Quench" : "LibTorch") << " raises: "
             << printable(comparison.ourError.value_or(comparison.theirError.value_or(""))) << '\n';
      ++differing;
    } else {
      bool matches = true;
      for (const Difference &difference : comparison.differences)
        matches &= add(difference);
      ++(matches ? matching : differing);
    }
  }

  Error verdict() const {
    if (differing)
      return createStringError(
          formatv("{0} of {1} calls differ from LibTorch", differing, seen.size()));
    if (!matching)
      return createStringError(
          "every call raised, so nothing was compared; give arguments that the model takes");
    if (isRounded)
      outs() << formatv("the rounding costs an RMS error of at most {0:e1}\n", cost);
    else
      outs() << matching << (matching == 1 ? " call matches" : " calls match") << " LibTorch\n";
    return Error::success();
  }

private:
  bool add(const Difference &difference) {
    double limit = difference.tolerance == 0 ? 0 : tolerance.value_or(difference.tolerance);
    bool matches = difference.mismatch.empty() && difference.error <= limit;
    std::string outcome = !difference.mismatch.empty() ? difference.mismatch
                          : difference.error == 0      ? "equal"
                                                  : formatv("error {0:e1}", difference.error).str();
    if (isRounded && difference.mismatch.empty() && difference.error != 0) {
      double mean = difference.meanError;
      bool isWhole = difference.tolerance == 0;
      matches = std::isfinite(mean) && mean <= tolerance.value_or(mean);
      outcome =
          isWhole ? formatv("{0:p1} differ", mean).str() : formatv("RMS error {0:e1}", mean).str();
      cost = std::max(cost, isWhole ? 0 : mean);
    }
    outs() << formatv("  {0,-18} {1,-22} {2}{3}\n", printable(difference.path, ""),
                      printable(difference.type, ""), printable(outcome, ""),
                      matches ? "" : "  DIFFERS");
    return matches;
  }

  Invocation &ours;
  Reference &reference;
  int64_t method;
  std::optional<double> tolerance;
  bool isRounded; ///< On purpose, by the options.
  double cost = 0;
  std::set<std::string> seen;
  int64_t matching = 0, differing = 0;
};

Error compare(const Compilation &job, ArrayRef<std::string> literals,
              std::optional<double> tolerance) {
  std::string problem;
  std::shared_ptr<const QuenchApi> api = loadModel(job.output, problem);
  QuenchInstance *instance = api ? api->create(/*threads=*/0) : nullptr;
  if (!instance)
    return createStringError(api ? "out of memory"
                                 : "the model" + problem.substr(job.output.size()));
  Invocation ours(*api, instance);
  Expected<std::unique_ptr<Reference>> reference = Reference::open(job.model, job.methods[0].name);
  if (!reference)
    return reference.takeError();
  Report report(ours, **reference, /*method=*/0, tolerance,
                job.rounding.toBf16 || job.rounding.quantizedBits);

  std::vector<QuenchValue> arguments;
  for (const std::string &text : literals)
    if (Error error = parseLiteral(ours, text).moveInto(arguments.emplace_back()))
      return error;
  if (!literals.empty()) {
    report.addCall(arguments);
    return report.verdict();
  }
  if (job.methods[0].inputs.empty()) {
    Expected<std::optional<std::vector<QuenchValue>>> examples = (*reference)->examples(ours);
    if (!examples)
      return examples.takeError();
    if (*examples)
      report.addCall(**examples);
  }
  for (Scale scale : kScales) {
    if (Error error = makeArguments(ours, **reference, *api->method(0), scale).moveInto(arguments))
      return error;
    report.addCall(arguments);
  }
  return report.verdict();
}

} // namespace

int verify(CommandLine &arguments) {
  Compilation job;
  std::vector<std::string> literals;
  std::optional<double> tolerance;
  while (!arguments.empty()) {
    if (job.takeOption(arguments))
      continue;
    if (auto number = arguments.option("--tolerance")) {
      if (StringRef(*number).getAsDouble(tolerance.emplace()) || !(*tolerance >= 0))
        arguments.reject("--tolerance takes a number such as 1e-3");
    } else {
      (job.model.empty() ? job.model : literals.emplace_back()) = arguments.positional();
    }
  }
  job.check(arguments);
  if (job.methods.size() > 1)
    arguments.reject("verify takes one method at a time");
  if (job.target.kind == Target::Wasm)
    arguments.reject("verify cannot run WebAssembly; compare from Python, with target=\"wasm\"");
  if (Error error = addTypesOfLiterals(job.methods[0].inputs, literals))
    return exitStatus(std::move(error));

  Expected<ScratchFile> library = ScratchFile::create();
  if (!library)
    return exitStatus(library.takeError());
  job.output = library->path();
  if (int status = job.run())
    return status;
  Error error = compare(job, literals, tolerance);
  outs().flush();
  return exitStatus(std::move(error));
}

} // namespace quench
