// Decides which calls to make: the user's, or made-up ones, alone and then in a sequence.
#include "tools/quench/Verify/Verify.h"

#include "lib/Support/Printable.h"
#include "tools/quench/Literals.h"
#include "tools/quench/Verify/ArgumentSearch.h"
#include "tools/quench/Verify/Checker.h"

#include "llvm/Support/FileUtilities.h"

#include <set>

using namespace llvm;

namespace quench {
namespace {

constexpr Scale kScales[] = {{1, 1, 0}, {2, 5, 2}, {3, 32, 0}, {2, 64, 16}, {33, 7, 2}};
/// How often a made-up sequence goes through the methods.
constexpr int kRounds = 3;

class Planner {
public:
  Planner(const Request &request, const Build &build, Reference &reference)
      : request(request), build(build), reference(reference), checker(request, build, reference) {}

  Error run() {
    if (request.hasLiterals()) {
      if (Error error = checkSequence(/*rounds=*/1))
        return error;
      return checker.finish();
    }
    for (const MethodRequest &method : request.job.methods)
      if (Error error = checkAlone(method.name))
        return error;
    if (build.api->has_state())
      if (Error error = checkSequence(kRounds))
        return error;
    return checker.finish();
  }

private:
  const QuenchMethod &signatureOf(const std::string &method) const {
    return *build.api->method(build.indexOf(method));
  }

  /// A call with the sizes of a trace's examples, unless the user has given other types.
  Expected<std::optional<Call>> exampleOf(const std::string &method) {
    Call call{method, makeHolder()};
    std::optional<std::vector<QuenchValue>> arguments;
    if (any_of(request.job.methods, [&](auto &m) { return m.name == method && m.inputs.empty(); }))
      if (Error error = reference.examples(*call.holder, method).moveInto(arguments))
        return error;
    if (!arguments)
      return std::nullopt;
    call.arguments = *arguments;
    return call;
  }

  Error checkAlone(const std::string &method) {
    std::set<std::string> seen, taken;
    auto check = [&](const Call &call) -> Error {
      Expected<bool> isTaken = checker.check(call);
      if (isTaken && *isTaken)
        taken.insert(spellCall(call));
      seen.insert(spellCall(call));
      return isTaken.takeError();
    };
    std::optional<Call> example;
    if (Error error = exampleOf(method).moveInto(example))
      return error;
    if (Error error = example ? check(*example) : Error::success())
      return error;
    bool takesExample = !taken.empty();

    for (Scale scale : kScales) {
      Call call{method, makeHolder()};
      if (Error error =
              makeArguments(*call.holder, signatureOf(method), scale).moveInto(call.arguments))
        return error;
      if (Error error = seen.contains(spellCall(call)) ? Error::success() : check(call))
        return error;
    }
    // The one call that was taken may have nothing but sizes of 1.
    if (takesExample || taken.size() > 1)
      return Error::success();

    ArgumentSearch search(reference, build, method);
    std::optional<ArgumentSearch::Found> found = search.find({});
    if (!found)
      return Error::success();
    choices[method] = found->choices;
    std::vector<Call> calls{found->call, search.enlarge(*found, /*isFar=*/false).call,
                            search.enlarge(*found, /*isFar=*/true).call};
    if (std::optional<ArgumentSearch::Found> other = search.findOtherMode(*found))
      calls.push_back(other->call);
    for (const Call &call : calls)
      if (Error error = taken.contains(spellCall(call)) ? Error::success() : check(call))
        return error;
    return Error::success();
  }

  /// Gives nothing if no arguments are found that the reference takes after the earlier calls.
  Expected<std::optional<Call>> callFor(const Request::Step &step, ArrayRef<Call> earlier) {
    Call call{step.method, makeHolder()};
    for (const std::string &text : step.literals)
      if (Error error = parseLiteral(*call.holder, text).moveInto(call.arguments.emplace_back()))
        return error;
    const QuenchMethod &signature = signatureOf(step.method);
    if (!step.literals.empty() || signature.parameter_count == 0 ||
        (request.hasLiterals() && signature.parameters[0].has_default))
      return call;

    Expected<std::optional<Call>> example = exampleOf(step.method);
    if (!example || *example)
      return example;
    std::optional<ArgumentSearch::Found> found =
        ArgumentSearch(reference, build, step.method, earlier).find(choices[step.method]);
    if (!found)
      return std::nullopt;
    choices[step.method] = found->choices;
    return found->call;
  }

  Error checkSequence(int rounds) {
    std::vector<Call> calls;
    std::optional<std::string> stuck;
    for (int round = 0; round < rounds && !stuck; ++round)
      for (const Request::Step &step : request.steps) {
        Expected<std::optional<Call>> call = callFor(step, calls);
        if (!call)
          return call.takeError();
        if (*call)
          calls.push_back(**call);
        else if (request.hasLiterals())
          return createStringError("no arguments were found that " + step.method +
                                   " takes; give some");
        else
          stuck = step.method;
      }
    if (calls.size() > 1)
      outs() << "in sequence, with the state carried from call to call:\n";
    if (Error error = calls.empty() ? Error::success() : checker.check(calls).takeError())
      return error;
    if (stuck)
      outs() << "the sequence is cut short: no arguments were found that " << printable(*stuck)
             << " takes there\n";
    return Error::success();
  }

  const Request &request;
  const Build &build;
  Reference &reference;
  Checker checker;
  std::map<std::string, Choices> choices; ///< The last that each method has taken.
};

Error compare(const Request &request, const Build &build) {
  Expected<std::unique_ptr<Reference>> reference = Reference::open(request.job.model, build);
  if (!reference)
    return reference.takeError();
  if (Error error = Reference::loadTorchvision()) {
    if (request.job.operators.empty())
      return error;
    errs() << "warning: " << printable(toString(std::move(error)))
           << "\nnote: LibTorch runs the functions of --ops in its place\n";
  }
  return Planner(request, build, **reference).run();
}

} // namespace

int verify(CommandLine &arguments) {
  Request request(arguments);
  if (Error error = request.inferTypes())
    return exitStatus(std::move(error));
  Build build{.onnxFile = request.onnxFile};
  Compilation job = request.job;
  FileRemover model, data;
  if (job.isOnnx() && build.onnxFile.empty()) {
    SmallString<128> path;
    if (std::error_code error = sys::fs::createTemporaryFile("quench", "onnx", path))
      return exitStatus(createStringError("cannot make a temporary file: " + error.message()));
    model.setFile(build.onnxFile = job.output = path.str());
    data.setFile(path + ".data");
    if (int status = job.run())
      return status;
  }
  if (job.isOnnx()) {
    job.targetName = "cpu";
    job.target.int32 = job.optimize = false;
  }
  if (int status = compileAndLoad(job, build))
    return status;
  Error error = compare(request, build);
  outs().flush();
  return exitStatus(std::move(error));
}

} // namespace quench
