#include "conversions/TsToNd/Evaluator/Program.h"

#include "dialects/ts/Options.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/AsmState.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

namespace quench::evaluation {

struct Library::File {
  File(MLIRContext *context, std::unique_ptr<llvm::MemoryBuffer> contents)
      : bytes(std::move(contents)), config(context, /*verifyAfterParse=*/false),
        reader(bytes->getMemBufferRef(), config, /*lazyLoad=*/true) {}

  std::unique_ptr<llvm::MemoryBuffer> bytes;
  ParserConfig config;
  Block top;
  BytecodeReader reader;
  std::optional<SymbolTable> symbols;
  llvm::StringMap<ts::Definition> definitions;
};

Library::Library(std::unique_ptr<File> file) : file(std::move(file)) {}

Library::~Library() {
  (void)file->reader.finalize([](Operation *) { return false; });
}

std::unique_ptr<Library> Library::open(MLIRContext *context, StringRef path) {
  auto bytes = llvm::MemoryBuffer::getFile(path);
  if (!bytes) {
    emitError(UnknownLoc::get(context))
        << "cannot read the operator library " << path << ": " << bytes.getError().message();
    return nullptr;
  }
  auto file = std::make_unique<File>(context, std::move(*bytes));
  auto readsAtOnce = [](Operation *op) { return isa<ModuleOp>(op); };
  if (failed(file->reader.readTopLevel(&file->top, readsAtOnce)))
    return nullptr;
  file->symbols.emplace(&file->top.front());
  return std::unique_ptr<Library>(new Library(std::move(file)));
}

func::FuncOp Library::function(FlatSymbolRefAttr symbol) {
  auto function = file->symbols->lookup<func::FuncOp>(symbol.getAttr());
  // A branch whose arms use nothing from outside would otherwise stay unread in its turn.
  auto readsAtOnce = [](Operation *) { return true; };
  if (function && file->reader.isMaterializable(function) &&
      failed(file->reader.materialize(function, readsAtOnce)))
    return nullptr;
  return function;
}

ts::Definition Library::definitionOf(StringRef schema) {
  auto [entry, isNew] = file->definitions.try_emplace(schema);
  if (isNew)
    entry->second = ts::findDefinition(cast<ModuleOp>(file->top.front()), schema);
  return entry->second;
}

func::FuncOp Library::entryOf(Operation *owner, StringRef table, StringRef key) {
  auto entries = owner->getAttrOfType<DictionaryAttr>(table);
  auto symbol = entries ? entries.getAs<FlatSymbolRefAttr>(key) : nullptr;
  return symbol ? function(symbol) : nullptr;
}

func::FuncOp Library::implicit(ts::Implicit function) {
  return entryOf(&file->top.front(), ts::kImplicitsAttribute, function.name);
}

func::FuncOp Library::gradientRule(StringRef rule) {
  return entryOf(&file->top.front(), ts::kGradientRulesAttribute, rule);
}

func::FuncOp Library::variantOf(func::FuncOp original, StringRef key) {
  return entryOf(original, ts::kVariantsAttribute, key);
}

ArrayAttr Library::tag(StringRef name, StringRef tag) const {
  auto operators = file->top.front().getAttrOfType<DictionaryAttr>(ts::kTagsAttribute);
  auto tags = operators.getAs<DictionaryAttr>(name);
  return tags ? tags.getAs<ArrayAttr>(tag) : nullptr;
}

Model::Model(ModuleOp module) : module(module), symbols(module) {
  for (Operation &declaration : module.getOps())
    if (isa<ts::ClassOp, ts::GlobalOp>(declaration)) {
      numbers[&declaration] = static_cast<int32_t>(numbered.size());
      numbered.push_back(&declaration);
    }
}

StringRef Model::exit() const {
  auto name = module->getAttrOfType<StringAttr>(ts::kSideExitAttribute);
  return name ? name.getValue() : "";
}

ts::GlobalOp Model::root() const {
  auto symbol = module->getAttrOfType<FlatSymbolRefAttr>(ts::kRootAttribute);
  return symbol ? lookUp<ts::GlobalOp>(symbol.getValue()) : nullptr;
}

SmallVector<std::pair<StringRef, func::FuncOp>> Model::methods() const {
  SmallVector<std::pair<StringRef, func::FuncOp>> result;
  if (ts::GlobalOp self = root())
    for (NamedAttribute method : classOf(self.getType()).getMethods())
      result.emplace_back(
          method.getName(),
          lookUp<func::FuncOp>(cast<FlatSymbolRefAttr>(method.getValue()).getValue()));
  else
    for (func::FuncOp function : ModuleOp(module).getOps<func::FuncOp>())
      result.emplace_back(function.getName(), function);
  return result;
}

} // namespace quench::evaluation
