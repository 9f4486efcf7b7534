// Compiles the operator library's Python files, and finds the schemas that each function defines.
#include "lib/Reader/Importer.h"
#include "lib/Reader/Reader.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <torch/csrc/jit/api/compilation_unit.h>
#include <torch/csrc/jit/frontend/parser.h>
#include <torch/csrc/jit/frontend/resolver.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <numbers>

namespace quench {
namespace {

using llvm::StringRef;

/// `torch` or `math`: LibTorch's operators, and some constants.
struct OperatorModule : jit::BuiltinModule {
  OperatorModule() : BuiltinModule("aten") {}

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
        {"contiguous_format", c10::MemoryFormat::Contiguous},
        {"preserve_format", c10::MemoryFormat::Preserve},
        {"channels_last", c10::MemoryFormat::ChannelsLast},
        {"channels_last_3d", c10::MemoryFormat::ChannelsLast3d},
        {"pi", std::numbers::pi},
        {"inf", std::numeric_limits<double>::infinity()},
        {"nan", std::numeric_limits<double>::quiet_NaN()}};
    auto found = constants.find(name);
    if (found == constants.end())
      return BuiltinModule::attr(range, function, name);
    return std::make_shared<jit::SimpleValue>(function.graph()->insertConstant(found->second));
  }
};

struct PrimitiveModule : jit::SugaredValue {
  explicit PrimitiveModule(jit::CompilationUnit &unit) : unit(unit) {}
  std::string kind() const override { return "nd"; }

  jit::SugaredValuePtr attr(const jit::SourceRange &range, jit::GraphFunction &,
                            const std::string &name) override {
    if (jit::Function *function = unit.find_function(name))
      return std::make_shared<jit::FunctionValue>(function);
    throw jit::ErrorReport(range) << "nd.py declares no " << name;
  }

  jit::CompilationUnit &unit;
};

struct LibraryResolver : jit::Resolver {
  explicit LibraryResolver(jit::CompilationUnit &primitives) : primitives(primitives) {}

  jit::SugaredValuePtr resolveValue(const std::string &name, jit::GraphFunction &,
                                    const jit::SourceRange &) override {
    if (name == "torch" || name == "math")
      return std::make_shared<OperatorModule>();
    if (name == "nd")
      return std::make_shared<PrimitiveModule>(primitives);
    if (name.ends_with("Error"))
      return std::make_shared<jit::ExceptionValue>(name);
    return nullptr;
  }

  jit::CompilationUnit &primitives;
};

/// LibTorch's parser takes only definitions, so the imports and the rest become blank lines.
std::string onlyDefinitions(StringRef text) {
  std::string result;
  bool inside = false;
  for (StringRef line : llvm::split(text, '\n')) {
    if (!line.empty() && !StringRef(" )#").contains(line[0]))
      inside = line.starts_with("def ");
    result += (inside ? line.str() : "") + "\n";
  }
  return result;
}

/// That parser reads `0 <= a < b` as `(0 <= a) < b`.
void rejectChainedComparisons(const jit::TreeRef &tree) {
  auto compares = [](const jit::TreeRef &t) {
    return llvm::is_contained<int>({'<', '>', jit::TK_LE, jit::TK_GE, jit::TK_EQ, jit::TK_NE},
                                   t->kind());
  };
  if (compares(tree) && compares(tree->tree(0)) && !compares(tree->tree(1)))
    throw jit::ErrorReport(tree->range()) << "write this chain of comparisons with `and`";
  for (const jit::TreeRef &child : tree->trees())
    rejectChainedComparisons(child);
}

/// It also reads `[a if c else b for x in y]` as a list that holds `a if c else [b for x in y]`.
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

void parse(const std::string &path, std::vector<jit::Def> &definitions) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    throw std::runtime_error(path + " cannot be read: " + file.getError().message());
  jit::Parser parser(std::make_shared<jit::Source>(onlyDefinitions((*file)->getBuffer()),
                                                   llvm::sys::path::filename(path).str(), 1));
  while (parser.lexer().cur().kind != jit::TK_EOF) {
    definitions.emplace_back(repairComprehensions(parser.parseFunction(/*is_method=*/false)));
    rejectChainedComparisons(definitions.back());
  }
}

/// Beyond subtypes, a Tensor parameter takes a Scalar, and Any inside a container takes all.
bool accepts(const c10::TypePtr &parameter, const c10::TypePtr &argument, bool wrapsNumbers) {
  using Kind = c10::TypeKind;
  if (parameter->kind() == Kind::AnyType || argument->isSubtypeOf(*parameter))
    return true;
  if (parameter->kind() == Kind::TensorType)
    return wrapsNumbers && argument->kind() == Kind::NumberType;
  if (auto optional = parameter->cast<c10::OptionalType>()) {
    auto given = argument->cast<c10::OptionalType>();
    return accepts(optional->getElementType(), given ? given->getElementType() : argument,
                   wrapsNumbers);
  }
  auto inner = parameter->containedTypes(), given = argument->containedTypes();
  return parameter->kind() == argument->kind() && inner.size() == given.size() &&
         llvm::all_of(llvm::zip(inner, given), [](auto pair) {
           return accepts(std::get<0>(pair), std::get<1>(pair), /*wrapsNumbers=*/false);
         });
}

enum class Fit { No, WithWrapping, Exact };

Fit fit(const c10::FunctionSchema &function, const c10::FunctionSchema &schema) {
  auto allAccept = [&](bool wrapsNumbers) {
    return std::ranges::equal(
        function.arguments(), schema.arguments(), [&](auto &ours, auto &theirs) {
          // Python reserves some names, such as `from`.
          return StringRef(ours.name()).rtrim('_') == StringRef(theirs.name()).rtrim('_') &&
                 accepts(ours.type(), theirs.type(), wrapsNumbers);
        });
  };
  bool givesTensor =
      !schema.returns().empty() && schema.returns()[0].type()->kind() == c10::TypeKind::TensorType;
  return allAccept(false)                 ? Fit::Exact
         : givesTensor && allAccept(true) ? Fit::WithWrapping
                                          : Fit::No;
}

class SchemaTables {
public:
  /// `add` and `add__anything` define each overload of aten::add or prim::add whose arguments have
  /// the names and types of their parameters, and with it the in-place form `add_`.
  /// LibTorch has no operator `onnx`, so `onnx__Gather` defines onnx::Gather, whatever its schema.
  bool match(const jit::Function &function, mlir::Attribute symbol) {
    auto [stem, suffix] = StringRef(function.name()).rsplit("__");
    std::string name = stem.empty() || suffix.empty() ? function.name() : stem.str();
    bool matched = false, isNamespace = name != function.name();
    for (const char *space : {"aten::", "prim::"}) {
      isNamespace &= jit::getAllOperatorsFor(c10::Symbol::fromQualString(space + name)).empty();
      for (const auto &op : jit::getAllOperatorsFor(c10::Symbol::fromQualString(space + name)))
        matched |= add(operators, function, op->schema(), symbol);
      for (const auto &op :
           jit::getAllOperatorsFor(c10::Symbol::fromQualString(space + name + "_")))
        add(llvm::is_contained(op->getTags(), at::Tag::inplace_view) ? inPlaceView : inPlace,
            function, op->schema(), symbol);
    }
    if (isNamespace)
      operators[name + "::" + suffix.str()] = {Fit::Exact, symbol};
    return matched || isNamespace;
  }

  void store(mlir::ModuleOp module) {
    for (auto [name, table] : {std::pair{ts::kOperatorsAttribute, &operators},
                               {ts::kInPlaceAttribute, &inPlace},
                               {ts::kInPlaceViewAttribute, &inPlaceView}}) {
      mlir::NamedAttrList entries;
      for (auto &[schema, best] : *table)
        entries.append(schema, best.second);
      module->setAttr(name, entries.getDictionary(module.getContext()));
    }
  }

private:
  using Table = std::map<std::string, std::pair<Fit, mlir::Attribute>>;

  static bool add(Table &table, const jit::Function &function, const c10::FunctionSchema &schema,
                  mlir::Attribute symbol) {
    Fit quality = fit(function.getSchema(), schema);
    if (quality == Fit::No)
      return false;
    auto &best = table[operatorName(schema)];
    if (best.first == quality && best.second != symbol)
      throw std::runtime_error("two functions define " + operatorName(schema));
    if (best.first < quality)
      best = {quality, symbol};
    return true;
  }

  Table operators, inPlace, inPlaceView;
};

mlir::OwningOpRef<mlir::ModuleOp> compile(mlir::MLIRContext *context,
                                          llvm::ArrayRef<std::string> paths) {
  std::vector<jit::Def> declarations, definitions;
  for (const std::string &path : paths)
    parse(path, llvm::sys::path::filename(path) == "nd.py" ? declarations : definitions);

  jit::CompilationUnit primitives, library;
  auto define = [&](jit::CompilationUnit &unit, const std::vector<jit::Def> &functions) {
    std::vector<jit::ResolverPtr> resolvers(functions.size(),
                                            std::make_shared<LibraryResolver>(primitives));
    return unit.define(std::nullopt, {}, {}, functions, resolvers, nullptr);
  };
  Importer importer(context);
  for (jit::Function *primitive : define(primitives, declarations))
    importer.declarePrimitive(primitive, "nd::" + primitive->name());

  SchemaTables tables;
  std::set<std::string> unused;
  for (jit::Function *function : define(library, definitions))
    if (!tables.match(*function, importer.function(*function)) &&
        !function->name().starts_with("implicit_"))
      unused.insert(function->name());

  mlir::OwningOpRef<mlir::ModuleOp> module = importer.finish();
  tables.store(*module);
  module->walk([&](ts::InvokeOp call) { unused.erase(call.getCallee().str()); });
  if (!unused.empty())
    throw std::runtime_error("these match no schema, and nothing calls them: " +
                             llvm::join(unused, ", "));
  // An operator's failed check is its own message, and no failed assertion of the user's.
  module->walk([&](ts::ConstantOp constant) {
    if (auto string = mlir::dyn_cast<mlir::StringAttr>(constant.getValue()))
      if (StringRef text = string.getValue(); text.consume_front("AssertionError: "))
        constant.setValueAttr(mlir::StringAttr::get(context, text));
  });
  return module;
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readOperatorLibrary(mlir::MLIRContext *context,
                                                      llvm::ArrayRef<std::string> paths) {
  try {
    return compile(context, paths);
  } catch (const std::exception &error) {
    mlir::emitError(mlir::UnknownLoc::get(context)) << describe(error);
    return nullptr;
  }
}

} // namespace quench
