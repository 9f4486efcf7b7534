#include "lib/Import/TorchScript/Loading/StubSchemas.h"

#include "dialects/ts/Definitions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <torch/csrc/jit/runtime/operator.h>

namespace quench {
namespace {

std::shared_ptr<jit::CompilationUnit> &definitions() {
  static auto unit = std::make_shared<jit::CompilationUnit>();
  return unit;
}

llvm::StringMap<std::function<void(jit::Stack &)>> &kernels() {
  static llvm::StringMap<std::function<void(jit::Stack &)>> all;
  return all;
}

jit::Function *definitionOf(llvm::StringRef qualified) {
  auto find = [](const llvm::Twine &name) {
    return definitions()->find_function((ts::kUsersPrefix + name).str());
  };
  auto [space, name] = qualified.split("::");
  jit::Function *own = find(space + "__" + name);
  return own || ts::isPyTorchs(qualified) ? own : find(name);
}

/// For each operator, its results, and the parameters of each schema that has keywords.
llvm::StringMap<std::pair<std::string, llvm::StringSet<>>> &stubs() {
  static llvm::StringMap<std::pair<std::string, llvm::StringSet<>>> all;
  return all;
}

constexpr const char *kWithKeywords = "with_keywords";

void run(jit::Function &function, jit::Stack &stack, size_t positional,
         llvm::ArrayRef<std::string> keywords) {
  jit::Kwargs named;
  for (const std::string &keyword : llvm::reverse(keywords))
    named[keyword] = jit::pop(stack);
  c10::IValue result = function(jit::pop(stack, positional), named);
  c10::TypeKind declared = function.getSchema().returns()[0].type()->kind();
  if (declared == c10::TypeKind::TupleType)
    llvm::append_range(stack, result.toTupleRef().elements());
  else if (declared != c10::TypeKind::NoneType)
    stack.push_back(result);
}

/// Without a count of the positional arguments, that is on top of the stack.
auto operationFor(const std::string &name, std::optional<size_t> positional = std::nullopt,
                  const std::vector<std::string> &keywords = {}) {
  return [=, isRunning = std::make_shared<bool>()](jit::Stack &stack) {
    if (auto kernel = kernels().find(name); kernel != kernels().end() && !positional)
      return kernel->second(stack);
    jit::Function *function = definitionOf(name);
    if (!function || *isRunning) // A function may call the operator that it replaces.
      throw std::runtime_error(name + " has no definition");
    llvm::SaveAndRestore inside(*isRunning, true);
    run(*function, stack, positional ? *positional : jit::pop(stack).toInt(), keywords);
  };
}

/// The text of each argument, up to the bracket that closes the call.
std::vector<llvm::StringRef> splitArguments(llvm::StringRef code) {
  std::vector<llvm::StringRef> all;
  bool isQuoted = false;
  for (size_t start = 0, place = 0, depth = 0; place < code.size(); ++place) {
    char c = code[place];
    place += isQuoted && c == '\\';
    if (isQuoted ^= c == '"'; isQuoted)
      continue;
    if (depth == 0 && (c == ',' || c == ')'))
      all.push_back(code.slice(std::exchange(start, place + 1), place).trim());
    if (depth == 0 && c == ')')
      break;
    depth += llvm::StringRef("([{").contains(c) - llvm::StringRef(")]}").contains(c);
  }
  return all;
}

} // namespace

void declareKeywords(const std::string &name, llvm::StringRef arguments) {
  auto stub = stubs().find(name);
  if (stub == stubs().end())
    return;
  std::vector<std::string> parameters, keywords;
  for (llvm::StringRef argument : splitArguments(arguments)) {
    llvm::StringRef word = argument.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (argument.substr(word.size()).starts_with("="))
      keywords.push_back(word.str());
    else
      parameters.push_back(fmt::format("Any _{}, ", parameters.size()));
  }
  auto &[results, known] = stub->second;
  std::string all =
      fmt::format("{}*, Any {}", fmt::join(parameters, ""), fmt::join(keywords, ", Any "));
  if (!keywords.empty() && known.insert(all).second)
    jit::registerOperator(jit::Operator(
        fmt::format("{}.{}{}({}) -> ({})", name, kWithKeywords, known.size(), all, results),
        operationFor(name, parameters.size(), keywords), c10::AliasAnalysisKind::CONSERVATIVE));
}

std::vector<llvm::StringRef> keywordsOfStub(const c10::FunctionSchema &schema) {
  std::vector<llvm::StringRef> keywords;
  for (const c10::Argument &argument : schema.arguments())
    if (argument.kwarg_only() && schema.overload_name().starts_with(kWithKeywords))
      keywords.emplace_back(argument.name());
  return keywords;
}

void declareStubSchema(const std::string &name, const std::string &results) {
  stubs()[name].first = results;
  auto operation = operationFor(name);
  // LibTorch saves a call without its arguments if the schema names none.
  for (const char *parameters : {"(Any first, ...)", "(...)"})
    jit::registerOperator(jit::Operator(name + parameters + " -> (" + results + ")", operation,
                                        c10::AliasAnalysisKind::CONSERVATIVE));
}

void defineStubSchemas(std::shared_ptr<jit::CompilationUnit> usersFunctions) {
  definitions() = std::move(usersFunctions);
}

void setStubKernel(const std::string &name, std::function<void(jit::Stack &)> kernel) {
  kernels()[name] = std::move(kernel);
}

} // namespace quench
