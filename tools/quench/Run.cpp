#include "tools/quench/Run.h"

#include "lib/Support/Files.h"
#include "quench/load.hpp"
#include "tools/quench/ArrayFiles.h"
#include "tools/quench/Literals.h"
#include "tools/quench/Times.h"

using namespace llvm;

namespace quench {
namespace {

struct Options {
  std::string model, results, trace;
  std::optional<std::string> method;
  std::vector<std::string> arguments;
  int32_t threads = 0;
  bool profile = false;
};

using Arrays = std::vector<std::pair<std::string, std::string>>;

/// A key must not cut a file's name short, nor lead `unzip` out of its folder.
std::string asFileName(std::string name) {
  StringRef separators = StringRef(name).contains("..") ? "/\\" : "";
  std::ranges::replace_if(
      name, [&](unsigned char c) { return c < ' ' || separators.contains(static_cast<char>(c)); },
      '_');
  return name;
}

/// Names each leaf by its path, as in result.2.0. None has no array.
Error collectLeaves(const Invocation &invocation, QuenchValue value, const std::string &name,
                    Arrays &arrays) {
  if (value.kind == QUENCH_NONE)
    return Error::success();
  if (value.kind < QUENCH_LIST)
    return encodeNpy(invocation, value).moveInto(arrays.emplace_back(asFileName(name), "").second);
  ArrayRef<QuenchValue> items = invocation.items(value);
  for (size_t index = 0; index < items.size(); ++index) {
    std::string path = name + ".";
    raw_string_ostream stream(path);
    if (value.kind != QUENCH_DICT)
      stream << index;
    else if (QuenchValue key = items[index++]; key.kind == QUENCH_STRING)
      stream << invocation.string(key);
    else
      printValue(invocation, key, stream);
    if (Error error = collectLeaves(invocation, items[index], path, arrays))
      return error;
  }
  return Error::success();
}

Error writeResult(const Invocation &invocation, QuenchValue result, StringRef path,
                  raw_ostream &output) {
  if (path == "-") {
    printValue(invocation, result, output);
    output << '\n';
    return Error::success();
  }
  if (path.ends_with(".npz")) {
    Arrays arrays;
    Error error = collectLeaves(invocation, result, "result", arrays);
    return error ? std::move(error) : writeNpz(arrays, output);
  }
  Expected<std::string> bytes = encodeNpy(invocation, result);
  if (bytes)
    output << *bytes;
  return bytes.takeError();
}

/// Loads the model and the arguments, and hands them to `use`.
Error withCall(const Options &options,
               function_ref<Error(Invocation &, int64_t method, ArrayRef<QuenchValue>)> use) {
  std::string problem;
  std::shared_ptr<const QuenchApi> api = loadModel(options.model, problem);
  if (!api)
    return createStringError(problem);
  Expected<int64_t> method = findMethod(*api, options.method);
  if (!method)
    return method.takeError();
  QuenchInstance *instance = api->create(options.threads);
  if (!instance)
    return createStringError("out of memory");

  Invocation invocation(*api, instance);
  std::vector<QuenchValue> arguments;
  for (const std::string &text : options.arguments)
    if (Error error = parseLiteral(invocation, text).moveInto(arguments.emplace_back()))
      return error;
  return use(invocation, *method, arguments);
}

Options parse(CommandLine &arguments, bool isBench) {
  Options options{.results = "-"};
  while (!arguments.empty()) {
    if (isBench && arguments.flag("--profile")) {
      options.profile = true;
    } else if (auto file = isBench ? arguments.option("--trace") : std::nullopt) {
      // No model and no argument is then ever overwritten.
      if (!file->ends_with(".json"))
        arguments.reject("the trace's file must end in .json");
      options.trace = *file;
    } else if (auto path = isBench ? std::nullopt : arguments.option("-o")) {
      if (!path->ends_with(".npy") && !path->ends_with(".npz"))
        arguments.reject("the results' file must end in .npy or .npz");
      options.results = *path;
    } else if (auto name = arguments.option("--method")) {
      options.method = name;
    } else if (auto count = arguments.option("--threads")) {
      if (StringRef(*count).getAsInteger(10, options.threads) || options.threads < 1)
        arguments.reject("--threads takes a positive number");
    } else {
      (options.model.empty() ? options.model : options.arguments.emplace_back()) =
          arguments.positional();
    }
  }
  if (options.model.empty())
    arguments.reject("no compiled model was given");
  return options;
}

} // namespace

Expected<int64_t> findMethod(const QuenchApi &api, const std::optional<std::string> &wanted) {
  std::string names;
  for (int64_t index = 0; !wanted && api.method(index); ++index)
    if (StringRef(api.method(index)->name) == "__call__")
      return index;
  for (int64_t index = 0; const QuenchMethod *method = api.method(index); ++index) {
    if (method->name == wanted.value_or("forward"))
      return index;
    names += (index ? ", " : "") + std::string(method->name);
  }
  if (!wanted)
    return 0;
  return createStringError("the model has no method '" + *wanted + "'; it has: " + names);
}

int run(CommandLine &arguments) {
  Options options = parse(arguments, /*isBench=*/false);
  return exitStatus(
      withCall(options, [&](Invocation &invocation, int64_t method, ArrayRef<QuenchValue> values) {
        Expected<QuenchValue> result =
            invocation.make(&QuenchApi::call, method, values.data(), std::ssize(values));
        if (result)
          result = invocation.withFields(*result);
        if (!result)
          return result.takeError();
        return writeFile(options.results, [&](raw_ostream &output) {
          return writeResult(invocation, *result, options.results, output);
        });
      }));
}

int bench(CommandLine &arguments) {
  Options options = parse(arguments, /*isBench=*/true);
  return exitStatus(
      withCall(options, [&](Invocation &invocation, int64_t method, ArrayRef<QuenchValue> values) {
        return printTimes(invocation, method, values, options.profile, options.trace, outs());
      }));
}

} // namespace quench
