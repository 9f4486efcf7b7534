#include "lib/Driver/Summary.h"

#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Interface/Methods.h"
#include "lib/Driver/ListedValues.h"
#include "lib/Driver/ReadModel.h"
#include "lib/Support/Resources.h"
#include "lib/Support/SourceLines.h"

using namespace mlir;
namespace json = llvm::json;

namespace quench {
namespace {

using evaluation::Model;

json::Array methodsOf(const Model &model) {
  json::Array methods;
  for (const evaluation::Method &entry : evaluation::entryPointsOf(model)) {
    func::FuncOp function = entry.function;
    json::Array arguments;
    for (unsigned index = model.root() ? 1 : 0; index < function.getNumArguments(); ++index) {
      auto own = function.getArgAttrOfType<StringAttr>(index, ts::kNameAttribute);
      auto printed = function.getArgAttrOfType<StringAttr>(index, ts::kInputTypeAttribute);
      arguments.push_back(json::Object{
          {"name", utf8(own)},
          {"type", utf8(printed ? printed.str() : ts::spell(function.getArgumentTypes()[index]))},
          {"default", function.getArgAttr(index, ts::kDefaultAttribute) != nullptr}});
    }
    json::Object method{{"name", utf8(entry.name)}, {"arguments", std::move(arguments)}};
    if (function.getNumResults() == 1)
      method["result"] = utf8(ts::spell(function.getResultTypes()[0]));
    methods.push_back(std::move(method));
  }
  return methods;
}

StringRef baseName(ts::OperatorCallOp call) { return call.getCallee().split('.').first; }

bool changesItsReceiver(ts::OperatorCallOp call) {
  StringRef name = baseName(call);
  return (name.ends_with("_") && !name.ends_with("__")) ||
         llvm::is_contained({"aten::append", "aten::extend", "aten::insert", "aten::pop",
                             "aten::clear", "aten::remove", "aten::_set_item", "aten::update",
                             "aten::setdefault", "aten::popitem", "aten::Delete"},
                            name);
}

/// The read of the attribute that the value is, or is a part of.
ts::GetAttrOp attributeBehind(Value value) {
  while (auto call = value.getDefiningOp<ts::OperatorCallOp>()) {
    if (!llvm::is_contained({"aten::select", "aten::slice", "aten::narrow", "aten::view",
                             "aten::__getitem__", "prim::data"},
                            baseName(call)))
      break;
    value = call.getOperand(0);
  }
  return value.getDefiningOp<ts::GetAttrOp>();
}

/// The attributes that methods assign or write to, as far as that shows without evaluating them.
class State {
public:
  State(ModuleOp module, const Model &model) : model(model) {
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (!function.getName().ends_with(".__init__") && !function.getName().ends_with("state__"))
        function.walk([&](Operation *op) { note(op); });
    if (model.root())
      visit(model.root(), "");
  }

  json::Array attributes;

private:
  void note(Operation *op) {
    if (auto store = dyn_cast<ts::SetAttrOp>(op))
      written.try_emplace({store.getObject().getType(), store.getName()},
                          store.getValue().getType());
    auto call = dyn_cast<ts::OperatorCallOp>(op);
    if (call && call.getNumOperands() > 0 && changesItsReceiver(call))
      if (ts::GetAttrOp read = attributeBehind(call.getOperand(0)))
        written[{read.getObject().getType(), read.getName()}] = read.getType();
  }

  void visit(ts::GlobalOp object, const std::string &prefix) {
    if (!isa<ts::ObjectType>(object.getType()) || !visited.insert(object).second)
      return;
    ArrayAttr fields = model.classOf(object.getType()).getFields();
    for (auto [name, value] : llvm::zip(fields.getAsValueRange<StringAttr>(), object.getItems())) {
      std::string path = prefix + name.str();
      if (Type type = written.lookup({object.getType(), name}))
        attributes.push_back(json::Object{{"name", utf8(path)}, {"type", utf8(ts::spell(type))}});
      if (auto symbol = dyn_cast<FlatSymbolRefAttr>(value))
        visit(model.lookUp<ts::GlobalOp>(symbol.getValue()), path + ".");
    }
  }

  const Model &model;
  llvm::DenseMap<std::pair<Type, StringRef>, Type> written;
  llvm::DenseSet<Operation *> visited;
};

bool isSupported(ModuleOp module, evaluation::Library &library, ts::OperatorCallOp call) {
  FlatSymbolRefAttr users = ts::findDefinition(module, call.getCallee()).symbol;
  return (users && users.getValue() != call->getParentOfType<func::FuncOp>().getName()) ||
         evaluation::hasDefinition(library, call);
}

/// Overloads are counted together, but the supported apart from the others. Of the calls in the
/// files of `--ops`, only those others count.
json::Array operatorsOf(ModuleOp module, evaluation::Library &library) {
  std::map<std::pair<std::string, bool>, int64_t> counts;
  module.walk([&](ts::OperatorCallOp call) {
    bool supported = isSupported(module, library, call);
    if (!call.getImplied() &&
        !(supported && evaluation::isUsers(call->getParentOfType<func::FuncOp>())))
      ++counts[{utf8(baseName(call).rtrim('?')), supported}];
  });
  json::Array operators;
  for (auto &[key, count] : counts)
    operators.push_back(
        json::Object{{"name", key.first}, {"count", count}, {"supported", key.second}});
  return operators;
}

/// Each message once, with all its lines.
json::Array remarksOf(ArrayRef<Remark> remarks) {
  llvm::MapVector<StringRef, json::Array> messages;
  for (const Remark &remark : remarks) {
    json::Array &lines = messages[remark.message];
    if (auto place = remark.location->findInstanceOf<FileLineColLoc>())
      lines.push_back(place.getLine());
  }
  json::Array all;
  for (auto &[message, lines] : messages)
    all.push_back(json::Object{{"message", utf8(message)}, {"lines", std::move(lines)}});
  return all;
}

} // namespace

std::string utf8(StringRef text) { return json::isUTF8(text) ? text.str() : json::fixUTF8(text); }

std::vector<Remark> unsupportedCalls(ModuleOp module, evaluation::Library &library) {
  std::vector<Remark> calls;
  module.walk([&](ts::OperatorCallOp call) {
    if (!call.getImplied() && !isSupported(module, library, call))
      calls.push_back({call.getLoc(), ("no definition of operator " + call.getCallee()).str()});
  });
  return calls;
}

std::optional<json::Object>
summarize(const Compilation &job, function_ref<void(ImportedModel &, evaluation::Library &)> use) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  ScopedDiagnosticHandler handler(
      &context, [](Diagnostic &diagnostic) { printDiagnostic(llvm::errs(), diagnostic); });
  ImportedModel read =
      readModel(&context, job.model, job.operators,
                {.weights = job.weights,
                 .typedArguments = job.methods.empty() ? 0 : job.methods[0].inputs.size(),
                 .deadCode = DeadCode::Keep});
  auto library =
      read.module ? evaluation::Library::open(&context, resourcePath("operators.mlirbc")) : nullptr;
  if (!library)
    return std::nullopt;
  if (read.cutOff)
    read.warnings.push_back(*read.cutOff);
  for (const Remark &warning : read.warnings)
    warning.emit(DiagnosticSeverity::Warning);

  json::Array weights;
  for (auto &[name, type] : read.weights)
    weights.push_back(json::Object{{"name", utf8(name)}, {"type", type}});
  int64_t bytes = 0;
  for (ts::StorageOp storage : read.module->getOps<ts::StorageOp>())
    bytes += storage.getElements().getNumElements() *
             runtime::elementBytes(dtypeOf(storage.getElements().getElementType()));
  Model model(*read.module);
  constexpr const char *kKinds[] = {"archive", "printed graph", "exported program", "ONNX file"};
  json::Object summary{{"kind", kKinds[read.kind]},
                       {"methods", methodsOf(model)},
                       {"state", State(*read.module, model).attributes},
                       {"attributes", attributesOf(model)},
                       {"extra_files", extraFilesOf(*read.module)},
                       {"other_files", json::Array(llvm::map_range(read.otherFiles, utf8))},
                       {"parameters", read.parameters},
                       {"tensor_bytes", bytes},
                       {"weights", std::move(weights)},
                       {"operators", operatorsOf(*read.module, *library)},
                       {"lacks", remarksOf(read.gaps)},
                       {"warnings", remarksOf(read.warnings)}};
  if (use)
    use(read, *library);
  return summary;
}

} // namespace quench
