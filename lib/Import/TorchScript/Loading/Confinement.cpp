#include "lib/Import/TorchScript/Loading/Confinement.h"

#include "lib/Import/TorchScript/Importer.h"

#include <ATen/core/builtin_function.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/custom_class.h>

#include <atomic>
#include <iostream>
#include <mutex>

namespace quench {
namespace {

using llvm::StringRef;

/// The namespaces of the language, of tensors and of packed weights. Others talk to processes,
/// load libraries, or are not known.
bool onlyComputes(StringRef space) {
  return llvm::is_contained({"aten", "prim", "profiler", "quantized", "_quantized", "rnn", "sparse",
                             "mkl", "mkldnn", "mkldnn_prepacked", "onednn", "prepacked", "xnnpack"},
                            space);
}

bool holdsString(const c10::TypePtr &type) {
  return type->kind() == c10::TypeKind::StringType ||
         llvm::any_of(type->containedTypes(), holdsString);
}

/// A file is reached by its name, so each string must be known to be something else.
bool mayNameFile(const c10::Argument &argument) {
  static const llvm::StringSet<> operands = {
      "a",      "b",      "chars", "dict", "el", "fillchar", "idx",   "ind",
      "input",  "inputs", "item",  "key",  "l",  "new",      "old",   "separator",
      "string", "substr", "s",     "self", "t",  "to_add",   "values"};
  static const llvm::StringSet<> messages = {"api_name", "args", "assert_msg", "cls",
                                             "message",  "msg",  "name"};
  static const llvm::StringSet<> options = {
      "UPLO",          "approximate",  "device_type", "driver",        "equation", "indexing",
      "interpolation", "mode",         "norm",        "ord",           "p",        "pad_mode",
      "padding",       "padding_side", "reduce",      "rounding_mode", "side",     "type"};
  return holdsString(argument.type()) && !operands.contains(argument.name()) &&
         !messages.contains(argument.name()) && !options.contains(argument.name());
}

std::atomic<bool> anyRefused = false;

std::function<void(jit::Stack &)> refusalOf(const std::string &name) {
  return [name](jit::Stack &) {
    anyRefused = true;
    throw std::runtime_error(name + " may reach outside the model, so it is not run");
  };
}

void confineOperators() {
  for (const std::shared_ptr<jit::Operator> &op : jit::getAllOperators()) {
    const c10::FunctionSchema &schema = op->schema();
    if (onlyComputes(StringRef(schema.name()).split("::").first) &&
        llvm::none_of(schema.arguments(), mayNameFile))
      continue;
    jit::deregisterOperator(schema);
    jit::registerOperator(jit::Operator(schema.name(), schema.overload_name(), schema.arguments(),
                                        schema.returns(), refusalOf(schema.name()),
                                        schema.aliasAnalysis()));
  }
}

void confineClasses() {
  std::vector<c10::FunctionSchema> methods = torch::customClassSchemasForBCCheck();
  std::set<c10::ClassTypePtr> classes;
  for (const c10::FunctionSchema &method : methods)
    for (const auto *values : {&method.arguments(), &method.returns()})
      for (const c10::Argument &value : *values)
        if (auto type = value.type()->cast<c10::ClassType>())
          classes.insert(type);
  for (const c10::ClassTypePtr &type : classes) {
    std::string whole = type->annotation_str();
    StringRef name = StringRef(whole).split("torch.classes.").second;
    if (onlyComputes(name.split('.').first))
      continue;
    for (const c10::FunctionSchema &method : methods)
      for (jit::Function *own :
           {type->findMethod(method.name()), type->findStaticMethod(method.name())})
        if (own)
          static_cast<jit::BuiltinOpFunction &>(*own) = jit::BuiltinOpFunction(
              own->qualname(), own->getSchema(), refusalOf((name + "." + own->name()).str()));
  }
}

} // namespace

Confinement::Confinement() {
  static std::once_flag once;
  std::call_once(once, [] {
    confineOperators();
    confineClasses();
  });
  anyRefused = false;
  std::cout.setstate(std::ios::badbit);
}

Confinement::~Confinement() { std::cout.clear(); }

bool Confinement::hasRefused() const { return anyRefused; }

} // namespace quench
