#include "lib/OperatorCompiler/Decorators.h"

#include "dialects/ts/Implicits.h"
#include "dialects/ts/UsersFunctions.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

namespace quench::python {

static bool isString(StringRef token) { return token.starts_with("\""); }

static StringRef unquoted(StringRef string) { return string.drop_front().drop_back(); }

/// The items in the brackets that open at `start`.
static std::vector<Tokens> bracketed(Tokens tokens, size_t start) {
  return itemsOf(tokens.slice(start, after(tokens, start) - start));
}

static std::vector<Tokens> parametersOf(Function function) {
  return bracketed(function[0].tokens, 2);
}

/// One decorator on one function. It is checked against the decorator's declaration.
struct Decorators::Use {
  Use(const LibraryFile &file, const Decorator &decorator)
      : file(file), function(decorator.function), token(decorator.tokens[0]),
        symbol(Binding{&file, nameOf(function)}.symbol()), meaning(file.scope.lookup(token)) {
    if (!meaning.file || !meaning.file->declaresDecorators() || meaning.member.empty())
      fail("unknown decorator '" + token + "'; import one of core/tags.py or core/roles.py");
    parameters = parametersOf(meaning.file->function(meaning.member));
    if (parameters[0][0] == "function")
      parameters.clear();
    if (decorator.tokens.size() > 1)
      arguments = bracketed(decorator.tokens, 1);
    bool isVariadic = !parameters.empty() && parameters.back()[0].starts_with("*");
    size_t required = parameters.size() - (isVariadic && parameters.size() > 1);
    if (arguments.size() < required || (arguments.size() > required && !isVariadic) ||
        (required == 0 && decorator.tokens.size() > 1))
      fail("wrong number of arguments for '" + token + "'");
  }

  [[noreturn]] void fail(const llvm::Twine &message) const { file.text.fail(token, message); }

  Tokens parameterFor(size_t index) const {
    return parameters[std::min(index, parameters.size() - 1)];
  }

  /// A string argument, which must be among its parameter's literals if there are any.
  StringRef word(size_t index) const {
    Tokens given = arguments[index];
    auto allowed = llvm::filter_to_vector(parameterFor(index), isString);
    if (given.size() != 1 || !isString(given[0]) ||
        !(allowed.empty() || llvm::is_contained(allowed, given[0])))
      fail("'" + token + "' takes " + (allowed.empty() ? "a string" : llvm::join(allowed, " or ")) +
           ", not " + llvm::join(given, ""));
    return unquoted(given[0]);
  }

  /// Of a parameter of the decorated function.
  int64_t positionOf(StringRef name) const {
    for (auto [position, parameter] : llvm::enumerate(parametersOf(function)))
      if (parameter[0] == name)
        return static_cast<int64_t>(position);
    fail(nameOf(function) + " has no parameter '" + name + "'");
  }

  const LibraryFile &file;
  Function function;
  StringRef token;
  std::string symbol;
  Binding meaning;
  std::vector<Tokens> parameters, arguments;
};

std::string stemOf(StringRef function) {
  if (!function.consume_front("aten__"))
    function.consume_front("prim__");
  auto [stem, suffix] = function.rsplit("__");
  return (stem.empty() || suffix.empty() ? function : stem).str();
}

Decorators::Decorators(mlir::MLIRContext *context, const LibraryFiles &files) : builder(context) {
  for (const auto &file : files)
    for (const Decorator &decorator : file->decorators)
      if (Use use(*file, decorator); use.meaning.file->module == kTags)
        addTag(use);
      else
        addRole(use);
  checkGradientRules(files);
  checkImplicits();
}

void Decorators::addOnce(mlir::NamedAttrList &table, StringRef key, mlir::Attribute value,
                         const Use &use, const llvm::Twine &what) {
  if (table.set(key, value))
    use.fail("the library already has " + what);
}

void Decorators::addRole(const Use &use) {
  auto symbol = mlir::FlatSymbolRefAttr::get(builder.getContext(), use.symbol);
  StringRef role = use.meaning.member;
  called.insert(use.symbol);
  if (role == "implicit") {
    addImplicit(use);
  } else if (role == "gradient_rule") {
    addOnce(gradientRules, use.word(0), symbol, use, "the gradient rule '" + use.word(0) + "'");
  } else if (role == "without_schema") {
    withoutSchema[use.symbol] = use.word(0);
  } else if (role == "variant_of") {
    std::string name = llvm::join(use.arguments[0], "");
    Binding original = use.file.scope.lookup(name);
    if (!original.file || original.file->function(original.member).empty())
      use.fail("the file neither defines nor imports a function '" + name + "'");
    originals[use.symbol] = original.symbol();
    addOnce(variants[original.symbol()], use.word(1), symbol, use, "this variant of " + name);
  } else {
    use.fail("the compiler knows no role '" + role + "'");
  }
}

void Decorators::addImplicit(const Use &use) {
  StringRef name = nameOf(use.function);
  const std::string_view *entry = llvm::find_if(
      ts::kImplicits, [&](StringRef signature) { return signature.split('(').first == name; });
  if (entry == std::end(ts::kImplicits))
    use.fail("dialects/ts/Implicits.h does not list '" + name + "'");
  Tokens header = Tokens(use.function[0].tokens).drop_front().drop_back();
  std::string wanted(*entry), given = llvm::join(header, "");
  std::erase(wanted, ' ');
  if (size_t comma = given.find(",)"); comma != std::string::npos)
    given.erase(comma, 1);
  if (given != wanted)
    use.fail("the compiler calls this as " + StringRef(*entry));
  addOnce(implicits, name, mlir::FlatSymbolRefAttr::get(builder.getContext(), use.symbol), use,
          "an implicit function '" + name + "'");
}

void Decorators::addTag(const Use &use) {
  llvm::SmallVector<mlir::Attribute> values;
  for (auto [index, argument] : llvm::enumerate(use.arguments)) {
    Tokens parameter = use.parameterFor(index);
    if (parameter[0] != "**") {
      values.push_back(builder.getStringAttr(use.word(index)));
      continue;
    }
    if (argument.size() < 3 || argument[1] != "=")
      use.fail("'" + use.token + "' takes only keyword arguments");
    mlir::Attribute key = builder.getI64IntegerAttr(use.positionOf(argument[0]));
    for (Tokens item : itemsOf(argument.drop_front(2))) {
      if (item.size() != 1 || !isString(item[0]))
        use.fail("'" + use.token + "' takes strings, not " + llvm::join(item, ""));
      mlir::Attribute value = builder.getStringAttr(unquoted(item[0]));
      if (!llvm::is_contained(parameter, item[0]))
        value = builder.getI64IntegerAttr(use.positionOf(unquoted(item[0])));
      values.push_back(builder.getArrayAttr({key, value}));
    }
  }
  std::string name = stemOf(nameOf(use.function));
  if (name.ends_with('_'))
    use.fail("a tag belongs on the operator, not on its in-place form " + name);
  addOnce(tags[name], use.meaning.member, builder.getArrayAttr(values), use,
          "this tag on a definition of " + name);
  tagged.push_back(use.symbol);
}

void Decorators::checkImplicits() const {
  std::vector<StringRef> missing;
  for (StringRef signature : ts::kImplicits)
    if (!implicits.get(signature.split('(').first))
      missing.push_back(signature);
  if (!missing.empty())
    throw std::runtime_error("the compiler calls these, and no such function is @implicit:\n  " +
                             llvm::join(missing, "\n  "));
}

void Decorators::checkGradientRules(const LibraryFiles &files) const {
  const std::vector<StringRef> call = {"nd", ".", "declared", "("};
  for (const auto &file : files)
    for (const Line &line : file->text.lines)
      for (Tokens rest = line.tokens; rest.size() > call.size(); rest = rest.drop_front()) {
        StringRef rule = rest[call.size()];
        if (rest.take_front(call.size()) == Tokens(call) &&
            !(isString(rule) && gradientRules.get(unquoted(rule).split(':').first)))
          file->text.fail(rule, "no function is marked @gradient_rule(" + rule + ")");
      }
}

void Decorators::store(mlir::ModuleOp module, llvm::function_ref<bool(StringRef)> definesOperator) {
  for (const std::string &symbol : tagged)
    if (!definesOperator(symbol))
      throw std::runtime_error(symbol + " has a tag, but defines no operator");
  mlir::SymbolTable symbols(module);
  auto function = [&](StringRef symbol) { return symbols.lookup<mlir::func::FuncOp>(symbol); };
  for (const auto &[variant, original] : originals)
    if (function(variant).getArgumentTypes() != function(original).getArgumentTypes())
      throw std::runtime_error(variant.str() + " must have the parameters of " + original);

  mlir::MLIRContext *context = module.getContext();
  for (auto &[original, table] : variants)
    function(original)->setAttr(ts::kVariantsAttribute, table.getDictionary(context));
  for (StringRef symbol : withoutSchema.keys())
    function(symbol)->setAttr(ts::kWithoutSchemaAttribute, builder.getUnitAttr());
  mlir::NamedAttrList operators;
  for (auto &[name, table] : tags)
    operators.append(name, table.getDictionary(context));
  module->setAttr(ts::kTagsAttribute, operators.getDictionary(context));
  module->setAttr(ts::kImplicitsAttribute, implicits.getDictionary(context));
  module->setAttr(ts::kGradientRulesAttribute, gradientRules.getDictionary(context));
}

} // namespace quench::python
