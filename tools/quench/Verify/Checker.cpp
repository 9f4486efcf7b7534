#include "tools/quench/Verify/Checker.h"

#include "lib/Support/Files.h"
#include "lib/Support/Printable.h"
#include "quench/load.hpp"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace quench {

int compileAndLoad(Compilation job, Build &build) {
  // They stay open, as the dynamic loader knows a library by its path and its inode.
  static std::vector<ScratchFile> libraries;
  Expected<ScratchFile> library = ScratchFile::create();
  if (!library)
    return exitStatus(library.takeError());
  job.output = libraries.emplace_back(std::move(*library)).path();
  if (int status = job.run())
    return status;
  std::string problem;
  build.api = loadModel(job.output, problem);
  return build.api ? 0
                   : exitStatus(createStringError("the model" + problem.substr(job.output.size())));
}

static bool isRandom(const Comparison &comparison) {
  return comparison.raisesAtRandom ||
         any_of(comparison.differences, std::mem_fn(&Difference::isRandom));
}

Expected<Build> Checker::compileVariant(const std::string &path, bool isSeeded) const {
  Compilation job = request.job;
  job.model = path;
  // A variant has lost the example inputs of a trace, which may have given the types.
  for (MethodRequest &method : job.methods) {
    const QuenchMethod &compiled = *build.api->method(build.indexOf(method.name));
    for (int64_t index = std::ssize(method.inputs);
         index < compiled.parameter_count && !compiled.parameters[index].has_default; ++index)
      method.inputs.emplace_back(compiled.parameters[index].type);
  }
  if (isSeeded)
    job.methods.push_back({kSeedMethod});
  Build variant{.isSeeded = isSeeded};
  if (compileAndLoad(job, variant) != 0)
    return createStringError("the variant of the model that this needs does not compile");
  return variant;
}

Expected<bool> Checker::check(ArrayRef<Call> calls) {
  std::vector<Comparison> comparisons, withSeed;
  if (Error error = reference.compare(build, calls).moveInto(comparisons))
    return error;
  if (any_of(comparisons, isRandom) && build.onnxFile.empty() && reference.hasVariants()) {
    if (!seeded)
      if (Error error = reference.compileSeeded(std::bind_front(&Checker::compileVariant, this))
                            .moveInto(seeded))
        return createStringError("the model is random, and cannot be compared with one seed: " +
                                 toString(std::move(error)));
    if (Error error = reference.compare(*seeded, calls).moveInto(withSeed))
      return error;
  }
  for (auto [index, call, comparison] : enumerate(calls, comparisons)) {
    std::string title = calls.size() > 1 ? formatv("call {0}: ", index + 1).str() : "";
    if (report.add(title, call, comparison,
                   isRandom(comparison) && seeded ? &withSeed[index] : nullptr))
      continue;
    // The first made-up call has sizes of 1 and is full of ties, so a second is the better guide.
    if (++failures > (calls.size() == 1 ? 2 : 1))
      continue;
    failing = calls.take_front(index + 1);
    failsByRaising = comparison.ourError || comparison.theirError;
  }
  return !comparisons.back().theirError;
}

Error Checker::finish() {
  // Rounding that was asked for differs from the first layer on.
  if (failing.empty() || request.tolerance.isRounded || !build.onnxFile.empty() ||
      !reference.hasVariants())
    return report.verdict();
  Expected<std::vector<Parting>> partings = reference.findPartings(
      failing, request.tolerance, std::bind_front(&Checker::compileVariant, this));
  if (!partings)
    outs() << "the line where the two part cannot be found: "
           << printable(toString(partings.takeError())) << '\n';
  else if (!partings->empty())
    report.add(*partings, failing);
  else if (failsByRaising)
    outs() << "the two agree up to the line that raises\n";
  else
    outs() << "no operator differs when each result is kept, so the cause may be an optimisation "
              "across operators; try -O0\n";
  return report.verdict();
}

} // namespace quench
