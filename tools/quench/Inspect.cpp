#include "tools/quench/Inspect.h"

#include "lib/Driver/ListedValues.h"
#include "lib/Driver/Summary.h"
#include "lib/Driver/Verdict.h"
#include "lib/Formats/FileFormat.h"
#include "lib/Support/Files.h"
#include "lib/Support/Printable.h"
#include "quench/load.hpp"
#include "tools/quench/ArgumentTypes.h"
#include "tools/quench/GpuWork.h"
#include "tools/quench/VerdictText.h"

#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace quench {
namespace {

std::optional<json::Object> summarizeCompiled(const std::string &path) {
  std::string problem;
  std::shared_ptr<const QuenchApi> api = loadModel(path, problem, /*toRun=*/false);
  if (!api) {
    exitStatus(createStringError(problem));
    return std::nullopt;
  }
  json::Array methods;
  for (int64_t index = 0; const QuenchMethod *method = api->method(index); ++index) {
    json::Array arguments;
    for (const QuenchParameter &parameter : ArrayRef(method->parameters, method->parameter_count))
      arguments.push_back(json::Object{{"name", json::fixUTF8(parameter.name)},
                                       {"type", json::fixUTF8(parameter.type)},
                                       {"default", parameter.has_default != 0}});
    methods.push_back(
        json::Object{{"name", json::fixUTF8(method->name)}, {"arguments", std::move(arguments)}});
  }
  json::Array loops, single;
  for (int64_t index = 0; const QuenchTransfer *transfer = api->transfer(index); ++index)
    (transfer->is_loop ? loops : single)
        .push_back(json::Object{{"where", json::fixUTF8(StringRef(transfer->where).trim())}});
  json::Object summary{{"kind", "compiled model"},
                       {"api_version", api->version},
                       {"methods", std::move(methods)},
                       {"format", api->format},
                       {"target", std::string(api->target)},
                       {"loops_on_host", std::move(loops)},
                       {"values_through_host", std::move(single)}};
  if (QuenchInstance *instance = api->create(/*threads=*/1)) {
    Invocation invocation(*api, instance);
    if (api->reset_state(instance) == 0)
      summary["state_bytes"] = api->memory_in_use(instance);
    if (api->version >= 6) {
      summary["attributes"] = attributesOf(invocation);
      summary["extra_files"] = extraFilesOf(invocation);
    }
  }
  return summary;
}

/// The contents of the custom section "quench", or nothing if the module is cut off.
StringRef descriptionIn(StringRef module) {
  constexpr uint64_t kHeader = 8;
  DataExtractor file(module, /*IsLittleEndian=*/true, /*AddressSize=*/4);
  DataExtractor::Cursor place(kHeader);
  StringRef description;
  while (place && !file.eof(place)) {
    bool isCustom = file.getU8(place) == 0;
    StringRef section = file.getBytes(place, file.getULEB128(place));
    if (isCustom && section.consume_front("\6quench"))
      description = section;
  }
  return errorToBool(place.takeError()) ? "" : description;
}

/// The fields are picked rather than the others erased: in LLVM 21, a copy of a parsed json::Object
/// brings erased keys back to life, with values that are already destroyed.
std::optional<json::Object> summarizeWasm(const std::string &path) {
  std::string file = expectedToOptional(readFile(path)).value_or("");
  Expected<json::Value> parsed = json::parse(descriptionIn(file));
  json::Object *description = parsed ? parsed->getAsObject() : nullptr;
  json::Array methods;
  json::Array *listed = description ? description->getArray("methods") : nullptr;
  if (!listed) {
    consumeError(parsed.takeError());
    exitStatus(
        createStringError(path + " is WebAssembly, but not a whole model that Quench compiled"));
    return std::nullopt;
  }
  for (json::Value &entry : *listed)
    if (json::Object *method = entry.getAsObject();
        method && method->getString("name") && method->getArray("parameters")) {
      json::Array arguments;
      for (json::Value &parameter : *method->getArray("parameters"))
        if (json::Object *fields = parameter.getAsObject();
            fields && fields->getString("name") && fields->getString("type"))
          arguments.push_back(
              json::Object{{"name", fields->getString("name")->str()},
                           {"type", fields->getString("type")->str()},
                           {"default", fields->getBoolean("default").value_or(false)}});
      methods.push_back(json::Object{{"name", method->getString("name")->str()},
                                     {"arguments", std::move(arguments)}});
    }
  return json::Object{{"kind", "compiled model"},
                      {"target", "wasm"},
                      {"format", description->getInteger("format").value_or(0)},
                      {"methods", std::move(methods)}};
}

std::string placeLine(const json::Object &place) {
  return place.getString("where")->split('\n').first.str();
}

std::string declaration(const json::Object &entry) {
  return (*entry.getString("name") + ": " + *entry.getString("type") +
          (entry.getBoolean("default").value_or(false) ? " = ..." : ""))
      .str();
}

std::string signature(const json::Object &method) {
  std::string text;
  for (const json::Value &argument : *method.getArray("arguments"))
    text += (text.empty() ? "" : ", ") + declaration(*argument.getAsObject());
  text = method.getString("name")->str() + "(" + text + ")";
  std::optional<StringRef> result = method.getString("result");
  return result ? text + " -> " + result->str() : text;
}

std::string operatorLine(const json::Object &entry) {
  return formatv("{0,6}  {1}{2}", *entry.getInteger("count"), *entry.getString("name"),
                 *entry.getBoolean("supported") ? "" : "  (unsupported)");
}

std::string shortened(const json::Value &value) {
  constexpr size_t kMaxBytes = 72;
  std::string text = formatv("{0}", value);
  return text.size() <= kMaxBytes ? text : json::fixUTF8(text.substr(0, kMaxBytes)) + "...";
}

std::string attributeLine(const json::Object &entry) {
  return entry.getString("name")->str() + " = " + shortened(*entry.get("value"));
}

std::string fileLine(const json::Object &file) {
  return formatv("{0}: {1:N} bytes{2}", *file.getString("name"), *file.getInteger("bytes"),
                 file.get("text") ? ", " + shortened(*file.get("text")) : "");
}

std::string remarkLine(const json::Object &remark) {
  std::string lines;
  for (const json::Value &line : *remark.getArray("lines"))
    lines += formatv("{0}{1}", lines.empty() ? ": line " : ", ", line);
  return remark.getString("message")->str() + lines;
}

void print(const json::Object &summary) {
  if (const json::Object *verdict = summary.getObject("verdict"))
    printVerdict(*verdict);
  outs() << "kind: " << *summary.getString("kind") << '\n';
  if (std::optional<StringRef> target = summary.getString("target"))
    outs() << "target: " << printable(*target) << '\n';
  for (StringRef key : {"format", "api_version", "parameters", "tensor_bytes", "state_bytes"})
    if (std::optional<int64_t> number = summary.getInteger(key))
      outs() << formatv("{0}: {1:N}\n", key, *number);
    else if (summary.get(key))
      outs() << key << ": unknown\n";
  for (auto [key, line] : {std::pair{"methods", signature},
                           {"state", declaration},
                           {"attributes", attributeLine},
                           {"extra_files", fileLine},
                           {"weights", declaration},
                           {"operators", operatorLine},
                           {"lacks", remarkLine},
                           {"loops_on_host", placeLine},
                           {"values_through_host", placeLine}}) {
    const json::Array *entries = summary.getArray(key);
    if (!entries || entries->empty())
      continue;
    outs() << '\n' << key << ":\n";
    // The outer modules' come first, and each layer's would bury them.
    constexpr size_t kMaxAttributes = 30;
    size_t count =
        line == attributeLine ? std::min(entries->size(), kMaxAttributes) : entries->size();
    for (const json::Value &entry : ArrayRef(entries->data(), count))
      outs() << "  " << printable(line(*entry.getAsObject()), "") << '\n';
    if (count < entries->size())
      outs() << "  and " << entries->size() - count << " more, which --json lists\n";
  }
  if (const json::Object *counts = summary.getObject("on_gpu")) {
    outs() << "\non_gpu: " << printable(*counts->getString("call"), "") << '\n';
    for (StringRef key : {"launches", "waits", "copies"})
      outs() << formatv("  {0}: {1:N}\n", key, *counts->getInteger(key));
  }
}

struct Request {
  explicit Request(CommandLine &arguments) {
    while (!arguments.empty()) {
      ArrayRef<char *> words = arguments.remaining();
      if (arguments.flag("--json"))
        asJson = true;
      else if (arguments.flag("--brief"))
        isBrief = true;
      else if (job.takeOption(arguments))
        note(words.drop_back(arguments.remaining().size()));
      else
        (job.model.empty() ? job.model : literals.emplace_back()) = arguments.positional();
    }
    if (job.model.empty())
      arguments.reject("no model was given");
  }

  void note(ArrayRef<char *> option) {
    StringRef name = StringRef(option[0]).split('=').first;
    hasTypes |= name == "--input";
    if (name != "--input" && name != "--method")
      append_range(options, option);
  }

  bool hasCall() const { return hasTypes || !literals.empty(); }
  std::optional<std::string> method() const {
    return job.methods.empty() ? std::nullopt : std::optional(job.methods[0].name);
  }

  Compilation job;
  std::vector<std::string> literals, options; ///< The options are all but methods and types.
  bool asJson = false, isBrief = false, hasTypes = false;
};

/// Both give the exit status, and leave the summary empty if there is nothing to print.
int inspectCompiled(const Request &request, FileFormat format, CommandLine &arguments,
                    std::optional<json::Object> &summary) {
  if (!request.job.operators.empty())
    arguments.reject("--ops is for a model that is not compiled yet");
  bool countsCall = request.hasCall() || request.method() || !request.options.empty();
  if (countsCall && format == FileFormat::Wasm)
    arguments.reject("only a model for a GPU has launches and waits to count");
  if (request.hasTypes || !request.options.empty() || request.job.methods.size() > 1)
    arguments.reject("a compiled model takes only --method and the arguments of a call");
  const std::string &path = request.job.model;
  std::optional<json::Object> found =
      format == FileFormat::Wasm ? summarizeWasm(path) : summarizeCompiled(path);
  if (!found)
    return kBadInput;
  if (json::Object counts; countsCall) {
    if (int status = countGpuWork(path, request.method(), request.literals, counts))
      return status;
    (*found)["on_gpu"] = std::move(counts);
  }
  summary = std::move(found);
  return 0;
}

int inspectModel(const Request &request, CommandLine &arguments,
                 std::optional<json::Object> &summary) {
  Compilation job = request.job;
  if (request.isBrief && (request.hasCall() || request.method()))
    arguments.reject("--brief gives no verdict, and so takes no methods, types or arguments");
  if (!request.literals.empty() && job.methods.size() > 1)
    arguments.reject("the arguments of a call are for one method");
  job.check(arguments);
  if (Error error = addTypesOfLiterals(job.methods[0].inputs, request.literals))
    return exitStatus(std::move(error));
  if (!request.hasCall() && !request.method())
    job.methods.clear();
  summary = request.isBrief ? summarize(job) : summarizeWithVerdict(job, request.options);
  if (!summary)
    return kBadInput;
  if (!request.hasCall())
    return 0;
  if (summary->getObject("verdict")->getString("status") != "compiles")
    return kBadInput;
  if (json::Object counts; job.target.isGpu() && job.methods.size() == 1) {
    if (int status = countGpuWork(job, request.literals, counts))
      return status;
    (*summary)["on_gpu"] = std::move(counts);
  }
  return 0;
}

} // namespace

int inspect(CommandLine &arguments) {
  Request request(arguments);
  // Whatever reads the file next says why, if it cannot.
  auto file =
      MemoryBuffer::getFile(request.job.model, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  FileFormat format = file ? identifyFormat((*file)->getBuffer()) : FileFormat::Unknown;
  std::optional<json::Object> summary;
  int status =
      is_contained({FileFormat::SharedLibrary, FileFormat::StaticLibrary, FileFormat::Wasm}, format)
          ? inspectCompiled(request, format, arguments, summary)
          : inspectModel(request, arguments, summary);
  if (summary && request.asJson)
    outs() << formatv("{0:2}\n", json::Value(std::move(*summary)));
  else if (summary)
    print(*summary);
  return status;
}

} // namespace quench
