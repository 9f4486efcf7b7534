#include "lib/Target/Bindings.h"

#include "dialects/rt/IR/Rt.h"
#include "lib/Support/Files.h"
#include "lib/Support/Resources.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/ranges.h>

#include <set>

using namespace llvm;

namespace quench {

std::string identifierFor(StringRef text) {
  std::string name = text.empty() || !isAlpha(text[0]) ? "q" : "";
  for (char letter : text)
    name += isAlnum(letter) ? letter : '_';
  return name;
}

static std::string unique(std::string name, std::set<std::string> &taken) {
  while (!taken.insert(name).second)
    name += '2';
  return name;
}

std::vector<MethodSignature> signaturesOf(mlir::ModuleOp module) {
  std::vector<MethodSignature> all;
  for (rt::MethodAttr method : rt::methodsOf(module)) {
    all.push_back({method.getName().str()});
    std::set<std::string> taken;
    for (rt::ParameterAttr parameter : method.getParameters()) {
      StringRef name = parameter.getName();
      all.back().parameters.push_back({name.str(), unique(identifierFor(name) + "_", taken),
                                       cantFail(InputType::parse(parameter.getSpelling())),
                                       parameter.getHasDefault()});
    }
  }
  return all;
}

/// Fit for the inside of a comment.
static std::string commentOn(const MethodSignature &method) {
  std::vector<std::string> parameters;
  for (const MethodSignature::Parameter &parameter : method.parameters)
    parameters.push_back(parameter.name + ": " + parameter.type.spell());
  std::string text = fmt::format("{}({})", method.name, fmt::join(parameters, ", "));
  std::ranges::replace_if(
      text, [](char c) { return !isPrint(c) || StringRef("*/\\").contains(c); }, '_');
  return text;
}

//===-- C -------------------------------------------------------------------------------------===//

static std::string cFunction(const MethodSignature &method, size_t number, StringRef function,
                             StringRef model) {
  std::string parameters, steps, releases;
  for (auto [i, parameter] : enumerate(method.parameters)) {
    auto add = [&](const char *type, const char *step) {
      parameters += fmt::format("{}{}, ", type, parameter.identifier);
      steps += "  " + fmt::format(fmt::runtime(step), i, parameter.identifier) + "\n";
    };
    switch (parameter.type.kind) {
    case InputType::None:
      steps += parameter.hasDefault ? fmt::format("  values[{}].kind = QUENCH_DEFAULT;\n", i) : "";
      break;
    case InputType::Device:
      steps += fmt::format("  values[{}].kind = {};\n", i,
                           parameter.hasDefault ? "QUENCH_DEFAULT" : "QUENCH_DEVICE");
      break;
    case InputType::Bool:
      add("int ", "values[{0}].kind = QUENCH_BOOL, values[{0}].as.integer = {1} != 0;");
      break;
    case InputType::Int:
      add("int64_t ", "values[{0}].kind = QUENCH_INT, values[{0}].as.integer = {1};");
      break;
    case InputType::Float:
      add("double ", "values[{0}].kind = QUENCH_FLOAT, values[{0}].as.real = {1};");
      break;
    case InputType::Str:
      add("const char *", "failed = failed || api->make_string(instance, {1}, "
                          "(int64_t)strlen({1}), &values[{0}]);");
      break;
    case InputType::Tensor:
      add("const QuenchTensor *", "values[{0}].kind = QUENCH_DEFAULT;\n"
                                  "  failed = failed || ({1} && api->make_tensor(instance, {1}, "
                                  "NULL, NULL, &values[{0}]));");
      break;
    default:
      add("QuenchValue ", "values[{0}] = {1};");
    }
    if (is_contained({InputType::Str, InputType::Tensor}, parameter.type.kind))
      releases += fmt::format("  api->release(instance, values[{}]);\n", i);
  }
  return fmt::format(R"(
/* {0} */
static inline int {1}(QuenchInstance *instance, {2}QuenchValue *result) {{
  const QuenchApi *api = {3}_api();
  QuenchValue values[{4}];
  int failed = 0;
  memset(values, 0, sizeof values);
  memset(result, 0, sizeof *result);
{5}  failed = failed || api->call(instance, {6}, values, {7}, result);
{8}  return failed;
}}
)",
                     commentOn(method), function.str(), parameters, model.str(),
                     std::max<size_t>(method.parameters.size(), 1), steps, number,
                     method.parameters.size(), releases);
}

Expected<std::string> cHeader(mlir::ModuleOp module, StringRef name) {
  Expected<std::string> interface = readFile(resourcePath("quench.h"));
  if (!interface)
    return interface;
  std::string functions;
  std::set<std::string> taken{"api"};
  for (auto [number, method] : enumerate(signaturesOf(module))) {
    StringRef path = method.name;
    std::string own =
        identifierFor(path.consume_back("__call__") ? path.str() + "call" : path.str());
    functions += cFunction(method, number, name.str() + "_" + unique(own, taken), name);
  }
  return fmt::format(R"(/* {0}
 *
 * Each function calls a method on an instance from {1}_api()->create, and gives 0 on success. It
 * borrows its arguments, and the caller must release the result. Link with the C library's -lm. */
#ifndef QUENCH_MODEL_{1}_H
#define QUENCH_MODEL_{1}_H

#include <string.h>

{2}
#ifdef __cplusplus
extern "C"
#endif
const QuenchApi *{1}_api(void);
{3}
#endif
)",
                     kGeneratedMark.str(), name.str(), *interface, functions);
}

//===-- JavaScript ----------------------------------------------------------------------------===//

static std::string quoted(StringRef text) {
  return formatv("{0}", json::Value(json::fixUTF8(text)));
}

json::Value formOf(const InputType &type) {
  if (type.kind == InputType::Enum) // A member's name, or the member as a result has it.
    return formOf({InputType::Union, {{InputType::Str}, {InputType::Record}}});
  if (type.kind == InputType::Device)
    return formOf({InputType::Union, {{InputType::Str}, {InputType::None}}});
  constexpr StringLiteral kinds[] = {"none",   "bool",   "int",   "float", "complex",
                                     "str",    "tensor", "list",  "tuple", "dict",
                                     "record", "union",  "record"};
  json::Object form{{"kind", kinds[type.kind]}};
  if (type.kind == InputType::Tensor) {
    form["dtype"] = runtime::dtypeName(type.dtype);
    form["sizes"] =
        json::Array(map_range(type.sizes, [](const InputType::Size &size) { return size.fixed; }));
  } else if (type.kind > InputType::Tensor) {
    form["items"] = json::Array(map_range(type.items, formOf));
    form["keys"] = json::Array(map_range(type.keys, json::fixUTF8));
  }
  return form;
}

static std::string typeScriptOf(const InputType &type) {
  auto items = map_to_vector(type.items, typeScriptOf);
  for (auto [key, item] : zip(type.keys, items))
    item = quoted(key) + ": " + item;
  // clang-format off
  switch (type.kind) {
  case InputType::None: return "null";
  case InputType::Bool: return "boolean";
  case InputType::Int: return "number | bigint";
  case InputType::Float: return "number";
  case InputType::Complex: return "Complex";
  case InputType::Str: return "string";
  case InputType::Device: return "\"cpu\" | null";
  case InputType::Tensor: return fmt::format("TensorLike<\"{}\">", runtime::dtypeName(type.dtype));
  case InputType::List: return fmt::format("({})[]", items[0]);
  case InputType::Tuple: return fmt::format("[{}]", fmt::join(items, ", "));
  case InputType::Dict: return fmt::format("Map<{0}, {1}> | Record<string, {1}>", items[0], items[1]);
  case InputType::Enum: return fmt::format("Member<{}>", fmt::join(map_to_vector(type.keys, quoted), " | "));
  case InputType::Object:
  case InputType::Record: return fmt::format("{{ {} }}", fmt::join(items, "; "));
  default: return fmt::format("{}", fmt::join(items, " | "));
  }
  // clang-format on
}

std::string typeScriptMethods(mlir::ModuleOp module, bool int32) {
  std::string text =
      fmt::format("\n/** What a result's int64 tensor holds. */\nexport type Int64Data = {};\n"
                  "\nexport interface Methods {{\n",
                  int32 ? "Int32Array" : "BigInt64Array");
  for (const MethodSignature &method : signaturesOf(module)) {
    std::vector<std::string> parameters;
    for (auto [i, parameter] : enumerate(method.parameters)) {
      bool isOptional =
          all_of(drop_begin(method.parameters, i), [](auto &later) { return later.hasDefault; });
      parameters.push_back(parameter.identifier + (isOptional ? "?: " : ": ") +
                           typeScriptOf(parameter.type));
    }
    text += fmt::format("  /** {} */\n  {}<R extends Result = Result>({}): R;\n", commentOn(method),
                        quoted(method.name), fmt::join(parameters, ", "));
  }
  return text + "}\n";
}

} // namespace quench
