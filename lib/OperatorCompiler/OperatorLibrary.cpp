// Finds the schemas that each function of the operator library, or of a user's files, defines.
#include "lib/OperatorCompiler/OperatorLibrary.h"

#include "dialects/ts/Definitions.h"
#include "dialects/ts/UsersFunctions.h"
#include "lib/Import/TorchScript/Loading/Confinement.h"
#include "lib/Import/TorchScript/Loading/StubSchemas.h"
#include "lib/Import/TorchScript/Loading/Xnnpack.h"
#include "lib/Import/TorchScript/PackedWeights.h"
#include "lib/OperatorCompiler/Decorators.h"
#include "lib/OperatorCompiler/OperatorSource.h"

#include "llvm/ADT/StringExtras.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace quench {
namespace {

using llvm::StringRef;
using python::stemOf;

/// Beyond subtypes, a Tensor parameter takes a Scalar, Any inside a container takes all, and a
/// tuple takes packed weights.
bool accepts(const c10::TypePtr &parameter, const c10::TypePtr &argument, bool wrapsNumbers) {
  using Kind = c10::TypeKind;
  if (parameter->kind() == Kind::AnyType || argument->isSubtypeOf(*parameter))
    return true;
  if (auto object = argument->cast<c10::ClassType>(); object && isPackedWeights(*object))
    return parameter->kind() == Kind::TupleType;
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

/// Python reserves some names, such as `from`.
bool haveOneName(const c10::Argument &a, const c10::Argument &b) {
  return StringRef(a.name()).rtrim('_') == StringRef(b.name()).rtrim('_');
}

bool haveSameResults(const c10::FunctionSchema &function, const c10::FunctionSchema &schema) {
  auto types = mapAll(schema.returns(), [](const c10::Argument &result) { return result.type(); });
  c10::TypePtr wanted = types.empty()       ? c10::NoneType::get()
                        : types.size() == 1 ? types[0]
                                            : c10::TupleType::create({types.begin(), types.end()});
  return function.returns()[0].type()->isSubtypeOf(*wanted);
}

Fit fit(const c10::FunctionSchema &function, const c10::FunctionSchema &schema,
        llvm::ArrayRef<c10::Argument> arguments, bool isUsers) {
  auto allAccept = [&](bool wrapsNumbers) {
    return std::ranges::equal(function.arguments(), arguments, [&](auto &ours, auto &theirs) {
      return (isUsers || haveOneName(ours, theirs)) &&
             accepts(ours.type(), theirs.type(), wrapsNumbers);
    });
  };
  if (isUsers && !haveSameResults(function, schema))
    return Fit::No;
  bool givesTensor =
      !schema.returns().empty() && schema.returns()[0].type()->kind() == c10::TypeKind::TensorType;
  return allAccept(false)                 ? Fit::Exact
         : givesTensor && allAccept(true) ? Fit::WithWrapping
                                          : Fit::No;
}

std::vector<std::shared_ptr<jit::Operator>> overloadsOf(const std::string &name) {
  auto all = jit::getAllOperatorsFor(c10::Symbol::aten(name));
  llvm::append_range(all, jit::getAllOperatorsFor(c10::Symbol::prim(name)));
  return all;
}

std::vector<std::shared_ptr<jit::Operator>> quantizedOverloadsOf(StringRef name) {
  return jit::getAllOperatorsFor(c10::Symbol::fromQualString("quantized::" + name.str()));
}

class SchemaTables {
public:
  /// A user's parameters may have any names, but the result must have the schema's type.
  explicit SchemaTables(bool isUsers) : isUsers(isUsers) {}

  /// `add` and `add__anything` define each overload of aten::add or prim::add whose arguments have
  /// the names and types of their parameters, and with it the in-place and `out=` forms.
  /// LibTorch has no operator `onnx`, so `onnx__Gather` defines onnx::Gather, whatever its schema.
  bool match(const jit::Function &function, mlir::Attribute symbol) {
    StringRef whole = function.name();
    if (isUsers)
      addByName(whole, symbol);
    if (whole.consume_front("quantized__"))
      return matchQuantized(function, whole.split("__").first, symbol);
    std::string name = stemOf(whole);
    if (auto [space, own] = whole.split("__");
        !isUsers && name != whole && overloadsOf(name).empty()) {
      addWithoutSchema((space + "::" + own).str(), symbol);
      return true;
    }
    bool matched = false;
    for (const auto &op : overloadsOf(name))
      if (llvm::any_of(op->schema().arguments(), std::mem_fn(&c10::Argument::is_out)))
        addOut(function, op->schema(), symbol);
      else
        matched |= add(operators, function, op->schema(), op->schema().arguments(), symbol);
    for (const auto &op : overloadsOf(name + "_"))
      matched |=
          add(llvm::is_contained(op->getTags(), at::Tag::inplace_view) ? inPlaceView : inPlace,
              function, op->schema(), op->schema().arguments(), symbol);
    return matched;
  }

  /// Defines all overloads of the operator, whatever their arguments.
  void addWithoutSchema(const std::string &qualified, mlir::Attribute symbol) {
    addExact(qualified, symbol);
    for (const auto &op : jit::getAllOperatorsFor(c10::Symbol::fromQualString(qualified)))
      addExact(operatorName(op->schema()), symbol);
  }

  void store(mlir::ModuleOp module) {
    for (auto [name, table] : {std::pair{ts::kOperatorsAttribute, &operators},
                               {ts::kInPlaceAttribute, &inPlace},
                               {ts::kInPlaceViewAttribute, &inPlaceView},
                               {ts::kOutAttribute, &out}}) {
      mlir::NamedAttrList entries;
      for (auto &[schema, best] : *table)
        entries.append(schema, best.second);
      module->setAttr(name, entries.getDictionary(module.getContext()));
    }
  }

private:
  using Table = std::map<std::string, std::pair<Fit, mlir::Attribute>>;

  void addExact(const std::string &schema, mlir::Attribute symbol) {
    auto &best = operators[schema];
    if (!isUsers && best.second && best.second != symbol)
      throw std::runtime_error("two functions define " + schema);
    best = {Fit::Exact, symbol};
  }

  /// Where PyTorch has schemas, the types decide instead.
  void addByName(StringRef function, mlir::Attribute symbol) {
    operators[(ts::kAnyNamespace + function).str()] = {Fit::Exact, symbol};
    auto [space, name] = function.split("__");
    if (space.empty() || name.empty())
      return;
    std::string qualified = (space + "::" + name).str();
    if (!ts::isPyTorchs(qualified) ||
        jit::getAllOperatorsFor(c10::Symbol::fromQualString(qualified)).empty())
      addWithoutSchema(qualified, symbol);
  }

  /// These schemas name their arguments in many ways, so the types alone decide.
  bool matchQuantized(const jit::Function &function, StringRef name, mlir::Attribute symbol) {
    auto takes = [](const c10::Argument &ours, const c10::Argument &theirs) {
      return accepts(ours.type(), theirs.type(), /*wrapsNumbers=*/false);
    };
    bool matched = false;
    for (const auto &op : quantizedOverloadsOf(name))
      if (std::ranges::equal(function.getSchema().arguments(), op->schema().arguments(), takes) &&
          (!isUsers || haveSameResults(function.getSchema(), op->schema()))) {
        addExact(operatorName(op->schema()), symbol);
        matched = true;
      }
    return matched;
  }

  bool add(Table &table, const jit::Function &function, const c10::FunctionSchema &schema,
           llvm::ArrayRef<c10::Argument> arguments, mlir::Attribute entry) const {
    Fit quality = fit(function.getSchema(), schema, arguments, isUsers);
    if (quality == Fit::No)
      return false;
    auto &best = table[operatorName(schema)];
    if (best.first == quality && best.second != entry && &table != &out)
      throw std::runtime_error("two functions define " + operatorName(schema));
    if (best.first < quality)
      best = {quality, entry};
    return true;
  }

  /// An `out=` form lacks the options that its result tensor settles.
  void addOut(const jit::Function &function, const c10::FunctionSchema &schema,
              mlir::Attribute symbol) {
    std::vector<c10::Argument> arguments;
    std::vector<int64_t> sources;
    int64_t next = 0, inputs = std::ssize(schema.arguments()) - std::ssize(schema.returns());
    if (inputs != llvm::count_if(schema.arguments(), std::not_fn(&c10::Argument::is_out)))
      return;
    for (const c10::Argument &parameter : function.getSchema().arguments()) {
      bool isOption =
          llvm::is_contained({"dtype", "layout", "device", "pin_memory"}, parameter.name());
      if (next < inputs && (!isOption || haveOneName(parameter, schema.arguments()[next]))) {
        arguments.push_back(schema.arguments()[next]);
        sources.push_back(next++);
      } else if (isOption) {
        arguments.push_back(parameter);
        sources.push_back(parameter.name() == "dtype" ? ts::kDTypeOfOut : ts::kLeftOut);
      }
    }
    mlir::Builder b(symbol.getContext());
    if (next == inputs)
      add(out, function, schema, arguments,
          b.getArrayAttr({symbol, b.getDenseI64ArrayAttr(sources)}));
  }

  bool isUsers;
  Table operators, inPlace, inPlaceView, out;
};

llvm::StringSet<> invokedIn(mlir::ModuleOp module) {
  llvm::StringSet<> names;
  module.walk([&](ts::InvokeOp call) { names.insert(call.getCallee()); });
  return names;
}

/// Gives all functions but the primitives, in the order of their files' names.
std::vector<jit::Function *> defineAll(const python::LibraryFiles &files,
                                       jit::CompilationUnit &unit, Importer &importer) {
  std::vector<jit::Function *> functions;
  for (const auto &file : files) {
    if (file->declaresDecorators())
      continue;
    for (jit::Function *function : defineLibraryFunctions(unit, *file))
      if (file->module == python::kPrimitives)
        importer.declarePrimitive(function, "nd::" + function->name());
      else
        functions.push_back(function);
  }
  std::ranges::stable_sort(functions, {}, [](auto *each) { return each->qualname().prefix(); });
  return functions;
}

mlir::OwningOpRef<mlir::ModuleOp> compileLibrary(mlir::MLIRContext *context, StringRef folder) {
  python::LibraryFiles files = python::readLibraryFiles(folder);
  python::Decorators decorators(context, files);
  jit::CompilationUnit unit;
  Importer importer(context);
  SchemaTables tables(/*isUsers=*/false);
  std::set<StringRef> unmatched;
  for (jit::Function *function : defineAll(files, unit, importer)) {
    mlir::FlatSymbolRefAttr symbol = importer.function(*function);
    if (StringRef name = decorators.operatorWithoutSchema(symbol.getValue()); !name.empty())
      tables.addWithoutSchema(name.str(), symbol);
    else if (decorators.isVariant(symbol.getValue()) || !tables.match(*function, symbol))
      unmatched.insert(symbol.getValue());
  }
  mlir::OwningOpRef<mlir::ModuleOp> module = importer.finish(DeadCode::Keep);
  tables.store(*module);
  decorators.store(*module, [&](StringRef symbol) { return !unmatched.contains(symbol); });

  llvm::StringSet<> invoked = invokedIn(*module);
  std::erase_if(unmatched, [&](StringRef name) {
    return invoked.contains(name) || decorators.isCalled(name);
  });
  if (!unmatched.empty())
    throw std::runtime_error("these match no schema, and nothing calls them: " +
                             llvm::join(unmatched, ", "));
  // An operator's failed check is its own message, and no failed assertion of the user's.
  module->walk([&](ts::ConstantOp constant) {
    if (auto string = mlir::dyn_cast<mlir::StringAttr>(constant.getValue()))
      if (StringRef text = string.getValue(); text.consume_front("AssertionError: "))
        constant.setValueAttr(mlir::StringAttr::get(context, text));
  });
  return module;
}

mlir::OwningOpRef<mlir::ModuleOp> compileUsers(mlir::MLIRContext *context,
                                               llvm::ArrayRef<std::string> paths) {
  Confinement confinement;
  declareXnnpack();
  auto unit = std::make_shared<jit::CompilationUnit>();
  Importer importer(context);
  SchemaTables tables(/*isUsers=*/true);
  llvm::StringSet<> unmatched;
  for (jit::Function *function : defineUsersFunctions(*unit, paths))
    if (mlir::FlatSymbolRefAttr symbol = importer.function(*function);
        !tables.match(*function, symbol))
      unmatched.insert(symbol.getValue());
  mlir::OwningOpRef<mlir::ModuleOp> module = importer.finish(DeadCode::Keep);
  tables.store(*module);
  for (mlir::func::FuncOp function : module->getOps<mlir::func::FuncOp>())
    if (unmatched.contains(function.getName()))
      function->setAttr(ts::kWithoutSchemaAttribute, mlir::UnitAttr::get(context));
  defineStubSchemas(unit);
  return module;
}

mlir::OwningOpRef<mlir::ModuleOp>
reported(mlir::MLIRContext *context,
         llvm::function_ref<mlir::OwningOpRef<mlir::ModuleOp>()> compile) {
  try {
    return compile();
  } catch (const std::exception &error) {
    mlir::emitError(mlir::UnknownLoc::get(context)) << describe(error);
    return nullptr;
  }
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readOperatorLibrary(mlir::MLIRContext *context,
                                                      StringRef folder) {
  return reported(context, [&] { return compileLibrary(context, folder); });
}

mlir::OwningOpRef<mlir::ModuleOp> readUsersOperators(mlir::MLIRContext *context,
                                                     llvm::ArrayRef<std::string> paths) {
  return reported(context, [&] { return compileUsers(context, paths); });
}

mlir::LogicalResult checkUsersOperators(mlir::ModuleOp model) {
  llvm::StringSet<> used = invokedIn(model);
  std::set<StringRef> others;
  model.walk([&](ts::OperatorCallOp call) {
    mlir::FlatSymbolRefAttr symbol = ts::findDefinition(model, call.getCallee()).symbol;
    if (symbol && symbol.getValue() != call->getParentOfType<mlir::func::FuncOp>().getName())
      used.insert(symbol.getValue());
    if (!symbol && !ts::isPyTorchs(call.getCallee()) && !call.getImplied())
      others.insert(call.getCallee());
  });
  bool areAllUsed = true;
  for (mlir::func::FuncOp function : model.getOps<mlir::func::FuncOp>()) {
    if (!function->hasAttr(ts::kWithoutSchemaAttribute) || used.contains(function.getName()))
      continue;
    areAllUsed = false;
    StringRef name = function.getName().drop_front(ts::kUsersPrefix.size());
    auto overloads = name.starts_with("quantized__")
                         ? quantizedOverloadsOf(name.split("__").second.split("__").first)
                         : overloadsOf(stemOf(name));
    mlir::InFlightDiagnostic error = mlir::emitError(function.getLoc()) << "--ops: ";
    if (overloads.empty())
      error << name << " matches no operator of PyTorch's or of this model's, and nothing calls it";
    else
      error << "the types of " << name << " fit no operator of PyTorch's with that name";
    for (const auto &op : overloads)
      error.attachNote(mlir::UnknownLoc::get(model.getContext()))
          << "there is " << c10::toString(op->schema());
    if (overloads.empty() && !others.empty())
      error.attachNote(mlir::UnknownLoc::get(model.getContext()))
          << "the model calls " << llvm::join(others, ", ");
  }
  return mlir::success(areAllUsed);
}

} // namespace quench
