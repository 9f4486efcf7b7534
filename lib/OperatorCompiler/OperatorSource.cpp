#include "lib/OperatorCompiler/OperatorSource.h"

#include "dialects/ts/Definitions.h"
#include "lib/Import/TorchScript/Loading/StubSchemas.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <torch/csrc/jit/frontend/parser.h>
#include <torch/csrc/jit/frontend/resolver.h>
#include <torch/csrc/jit/frontend/script_type_parser.h>

#include <numbers>

namespace quench {
namespace {

using llvm::StringRef;

using Definitions = llvm::ArrayRef<jit::Def>;

/// An operator outside `aten`. A function takes packed weights as Any, and may pass them on.
struct OtherOperator : jit::BuiltinFunction {
  explicit OtherOperator(c10::Symbol name) : BuiltinFunction(name, std::nullopt) {}

  jit::SugaredValuePtr call(const jit::SourceRange &range, jit::GraphFunction &function,
                            at::ArrayRef<jit::NamedValue> given,
                            at::ArrayRef<jit::NamedValue> keywords, size_t binders) override {
    std::vector<jit::NamedValue> arguments = given.vec();
    jit::Graph &graph = *function.graph();
    for (const auto &op : jit::getAllOperatorsFor(symbol))
      for (auto [argument, parameter] : llvm::zip(arguments, op->schema().arguments()))
        if (parameter.type()->cast<c10::ClassType>() &&
            argument.value(graph)->type()->cast<c10::AnyType>())
          argument = graph.insertUncheckedCast(argument.value(graph), parameter.type());
    return BuiltinFunction::call(range, function, arguments, keywords, binders);
  }
};

/// `torch.ops.space`. Where LibTorch has no schema, the function that replaces the operator tells
/// how many tensors it gives.
struct Namespace : jit::SugaredValue {
  Namespace(std::string space, Definitions definitions)
      : space(std::move(space)), definitions(definitions) {}
  std::string kind() const override { return "namespace of operators"; }

  jit::SugaredValuePtr attr(const jit::SourceRange &range, jit::GraphFunction &,
                            const std::string &name) override {
    auto symbol = c10::Symbol::fromQualString(space + "::" + name);
    if (jit::getAllOperatorsFor(symbol).empty())
      declareStubSchema(symbol.toQualString(), resultsOf(range, name));
    return std::make_shared<OtherOperator>(symbol);
  }

private:
  std::string resultsOf(const jit::SourceRange &range, const std::string &name) const {
    for (const jit::Def &definition : definitions) {
      if (!llvm::is_contained({name, space + "__" + name}, definition.name().name()))
        continue;
      jit::Maybe<jit::Expr> annotation = definition.decl().return_type();
      c10::TypePtr tensor = c10::TensorType::get();
      c10::TypePtr result = annotation.present()
                                ? jit::ScriptTypeParser().parseTypeFromExpr(annotation.get())
                                : tensor;
      c10::ArrayRef<c10::TypePtr> parts =
          result->cast<c10::TupleType>() ? result->containedTypes() : c10::ArrayRef(result);
      if (llvm::all_of(parts, [&](const c10::TypePtr &part) { return *part == *tensor; }))
        return llvm::join(std::vector<StringRef>(parts.size(), "Tensor"), ", ");
    }
    throw jit::ErrorReport(range) << space << "::" << name << " can be called only in a file that "
                                  << "replaces it by a function that gives tensors";
  }

  std::string space;
  Definitions definitions;
};

/// `torch` or a module of torch's: LibTorch's operators, and some constants.
struct OperatorModule : jit::BuiltinModule {
  explicit OperatorModule(std::string prefix = "")
      : BuiltinModule("aten"), prefix(std::move(prefix)) {}

  jit::SugaredValuePtr attr(const jit::SourceRange &range, jit::GraphFunction &function,
                            const std::string &name) override {
    static const std::map<std::string, c10::IValue> constants = {
        {"uint8", c10::kByte},
        {"int8", c10::kChar},
        {"int16", c10::kShort},
        {"int32", c10::kInt},
        {"int64", c10::kLong},
        {"float16", c10::kHalf},
        {"float32", c10::kFloat},
        {"float64", c10::kDouble},
        {"bool", c10::kBool},
        {"bfloat16", c10::kBFloat16},
        {"complex64", c10::kComplexFloat},
        {"complex128", c10::kComplexDouble},
        {"qint8", c10::kQInt8},
        {"quint8", c10::kQUInt8},
        {"qint32", c10::kQInt32},
        {"int", c10::kInt},
        {"long", c10::kLong},
        {"half", c10::kHalf},
        {"float", c10::kFloat},
        {"double", c10::kDouble},
        {"contiguous_format", c10::MemoryFormat::Contiguous},
        {"preserve_format", c10::MemoryFormat::Preserve},
        {"channels_last", c10::MemoryFormat::ChannelsLast},
        {"channels_last_3d", c10::MemoryFormat::ChannelsLast3d},
        {"pi", std::numbers::pi},
        {"inf", std::numeric_limits<double>::infinity()},
        {"nan", std::numeric_limits<double>::quiet_NaN()}};
    auto found = constants.find(name);
    if (found != constants.end())
      return std::make_shared<jit::SimpleValue>(function.graph()->insertConstant(found->second));
    if (llvm::is_contained({"nn", "functional"}, name))
      return shared_from_this();
    if (llvm::is_contained({"linalg", "fft", "special"}, name) && prefix.empty())
      return std::make_shared<OperatorModule>(name + "_");
    return BuiltinModule::attr(range, function, prefix + name);
  }

  std::string prefix;
};

struct OpsModule : jit::SugaredValue {
  explicit OpsModule(Definitions definitions) : definitions(definitions) {}
  std::string kind() const override { return "torch.ops"; }

  jit::SugaredValuePtr attr(const jit::SourceRange &, jit::GraphFunction &,
                            const std::string &space) override {
    if (space == "aten")
      return std::make_shared<OperatorModule>();
    return std::make_shared<Namespace>(space, definitions);
  }

  Definitions definitions;
};

struct TorchModule : OperatorModule {
  explicit TorchModule(Definitions definitions) : definitions(definitions) {}

  jit::SugaredValuePtr attr(const jit::SourceRange &range, jit::GraphFunction &function,
                            const std::string &name) override {
    if (name == "ops")
      return std::make_shared<OpsModule>(definitions);
    return OperatorModule::attr(range, function, name);
  }

  Definitions definitions;
};

struct MathModule : OperatorModule {
  jit::SugaredValuePtr attr(const jit::SourceRange &range, jit::GraphFunction &function,
                            const std::string &name) override {
    return OperatorModule::attr(range, function, name == "remainder" ? "mathremainder" : name);
  }
};

/// The names that need no import in a file of `--ops`.
struct UsersResolver : jit::Resolver {
  explicit UsersResolver(Definitions definitions) : definitions(definitions) {}

  jit::SugaredValuePtr resolveValue(const std::string &name, jit::GraphFunction &,
                                    const jit::SourceRange &) override {
    if (name == "torch" || name == "F")
      return std::make_shared<TorchModule>(definitions);
    if (name == "math")
      return std::make_shared<MathModule>();
    if (isException(name))
      return std::make_shared<jit::ExceptionValue>(name);
    return nullptr;
  }

  static bool isException(StringRef name) { return name.ends_with("Error") || name == "Exception"; }

  Definitions definitions;
};

/// A function that the unit holds, or else null. A tag stands for its name.
jit::SugaredValuePtr valueOf(python::Binding binding, jit::CompilationUnit &unit,
                             jit::Graph &graph) {
  if (binding.file->module == python::kTags)
    return std::make_shared<jit::SimpleValue>(graph.insertConstant(binding.member.str()));
  jit::Function *function = unit.find_function(binding.symbol());
  return function ? std::make_shared<jit::FunctionValue>(function) : nullptr;
}

/// A file of the library that is imported whole, as `nd` is.
struct LibraryModule : jit::SugaredValue {
  LibraryModule(const python::LibraryFile &file, jit::CompilationUnit &unit)
      : file(file), unit(unit) {}
  std::string kind() const override { return "module"; }

  jit::SugaredValuePtr attr(const jit::SourceRange &range, jit::GraphFunction &function,
                            const std::string &name) override {
    if (file.function(name).empty())
      throw jit::ErrorReport(range) << file.text.name << " defines no " << name;
    return valueOf({&file, name}, unit, *function.graph());
  }

  const python::LibraryFile &file;
  jit::CompilationUnit &unit;
};

/// LibTorch itself finds the file's own functions.
struct LibraryResolver : UsersResolver {
  LibraryResolver(const python::LibraryFile &file, jit::CompilationUnit &unit,
                  Definitions definitions)
      : UsersResolver(definitions), file(file), unit(unit) {}

  jit::SugaredValuePtr resolveValue(const std::string &name, jit::GraphFunction &function,
                                    const jit::SourceRange &range) override {
    if (!file.scope.contains(name) && !isException(name))
      return nullptr;
    python::Binding binding = file.scope.lookup(name);
    if (!binding.file)
      return UsersResolver::resolveValue(name, function, range);
    if (binding.member.empty())
      return std::make_shared<LibraryModule>(*binding.file, unit);
    return valueOf(binding, unit, *function.graph());
  }

  /// The aliases in nd.py of the tuples that PackedWeights.cpp makes.
  c10::TypePtr resolveType(const std::string &name, const jit::SourceRange &) override {
    if (!name.starts_with("Packed"))
      return nullptr;
    c10::TypePtr tensor = c10::TensorType::get(), bias = c10::OptionalType::ofTensor(),
                 flag = c10::BoolType::get(), list = c10::ListType::ofInts(),
                 linear = c10::TupleType::create({tensor, bias});
    if (name == "PackedConvolution")
      return c10::TupleType::create(
          {tensor, bias, list, list, list, list, c10::IntType::get(), flag});
    c10::TypePtr groups = c10::IntType::get(),
                 bound = c10::OptionalType::create(c10::TypePtr(c10::NumberType::get()));
    if (name == "PackedClampedLinear")
      return c10::TupleType::create({tensor, bias, bound, bound});
    if (name == "PackedClampedConvolution")
      return c10::TupleType::create({tensor, bias, list, list, list, groups, bound, bound});
    if (name == "PackedClampedTransposed")
      return c10::TupleType::create({tensor, bias, list, list, list, list, groups, bound, bound});
    if (name == "PackedCell")
      return c10::TupleType::create({linear, linear, flag});
    return name == "PackedLinear" ? linear : nullptr;
  }

  const python::LibraryFile &file;
  jit::CompilationUnit &unit;
};

/// LibTorch's parser reads `[a if c else b for x in y]` as a list that holds
/// `a if c else [b for x in y]`.
std::optional<jit::ListComp> asComprehension(const jit::Expr &item) {
  if (item.kind() == jit::TK_LIST_COMP)
    return jit::ListComp(item);
  if (item.kind() != jit::TK_IF_EXPR)
    return std::nullopt;
  jit::TernaryIf choice(item);
  std::optional<jit::ListComp> rest = asComprehension(choice.false_expr());
  if (!rest)
    return std::nullopt;
  auto element =
      jit::TernaryIf::create(item.range(), choice.cond(), choice.true_expr(), rest->elt());
  return jit::ListComp::create(item.range(), element, rest->target(), rest->iter());
}

jit::TreeRef repairComprehensions(const jit::TreeRef &tree) {
  jit::TreeRef result = tree->map(repairComprehensions);
  if (result->kind() == jit::TK_LIST_LITERAL && jit::ListLiteral(result).inputs().size() == 1)
    if (auto comprehension = asComprehension(jit::ListLiteral(result).inputs()[0]))
      return *comprehension;
  return result;
}

void parse(const python::Text &text, llvm::ArrayRef<python::Function> functions,
           std::vector<jit::Def> &definitions) {
  jit::Parser parser(std::make_shared<jit::Source>(python::respell(text, functions), text.name, 1));
  while (parser.lexer().cur().kind != jit::TK_EOF)
    definitions.emplace_back(repairComprehensions(parser.parseFunction(/*is_method=*/false)));
}

std::vector<jit::Function *> define(jit::CompilationUnit &unit, StringRef prefix,
                                    const std::vector<jit::Def> &definitions,
                                    const jit::ResolverPtr &resolver) {
  return unit.define(c10::QualifiedName(prefix.str()), {}, {}, definitions,
                     std::vector(definitions.size(), resolver), nullptr);
}

} // namespace

std::vector<jit::Function *> defineUsersFunctions(jit::CompilationUnit &unit,
                                                  llvm::ArrayRef<std::string> paths) {
  std::vector<jit::Def> definitions;
  for (const std::string &path : paths) {
    auto file = llvm::MemoryBuffer::getFile(path);
    if (!file)
      throw std::runtime_error(path + " cannot be read: " + file.getError().message());
    python::Text text(llvm::sys::path::filename(path), (*file)->getBuffer());
    parse(text, python::findFunctions(text, /*isUsers=*/true), definitions);
  }
  return define(unit, ts::kUsersPrefix.drop_back(), definitions,
                std::make_shared<UsersResolver>(definitions));
}

std::vector<jit::Function *> defineLibraryFunctions(jit::CompilationUnit &unit,
                                                    const python::LibraryFile &file) {
  std::vector<jit::Def> definitions;
  parse(file.text, file.functions, definitions);
  return define(unit, file.module, definitions,
                std::make_shared<LibraryResolver>(file, unit, definitions));
}

} // namespace quench
