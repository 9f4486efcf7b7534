// Checks that a file is a whole TorchScript archive, and has LibTorch load it.
#include "lib/Import/TorchScript/Loading/Archive.h"

#include "dialects/ts/Definitions.h"
#include "dialects/ts/Ts.h"
#include "lib/Formats/BadFile.h"
#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/ArchiveFile.h"
#include "lib/Import/TorchScript/Loading/Confinement.h"
#include "lib/Import/TorchScript/Loading/Examples.h"
#include "lib/Import/TorchScript/Loading/Storages.h"
#include "lib/Import/TorchScript/Loading/StubSchemas.h"
#include "lib/Import/TorchScript/Loading/Xnnpack.h"
#include "lib/Import/TorchScript/TrainingMode.h"
#include "lib/Support/Limits.h"
#include "lib/Support/Printable.h"
#include "lib/Support/Process/Faults.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/custom_class.h>

namespace quench {
namespace {

using caffe2::serialize::PyTorchStreamReader;
using llvm::StringRef;

/// Picks out the failures that are no fault of the file's.
BadFile explained(const std::exception &error, StringRef verdict) {
  switch (classify(error)) {
  case TorchFailure::OutOfMemory:
    return BadFile("cannot be read: out of memory");
  case TorchFailure::LaterVersion:
    return BadFile("is from a later PyTorch than this Quench can read; upgrade Quench");
  case TorchFailure::Other:
    return BadFile(verdict + describe(error));
  }
}

std::string schemaType(mlir::Type type) {
  if (auto tuple = mlir::dyn_cast<mlir::TupleType>(type))
    return "(" + llvm::join(llvm::map_range(tuple.getTypes(), schemaType), ", ") + ")";
  if (auto list = mlir::dyn_cast<ts::ListType>(type))
    return schemaType(list.getElement()) + "[]";
  if (auto optional = mlir::dyn_cast<ts::UnionType>(type))
    return schemaType(optional.getMembers()[0]) + "?";
  return ts::spell(type);
}

/// LibTorch stops at the first operator that it has no schema for. With a stub schema for each, the
/// archive loads, and all of them are reported together with their source lines.
void declareUnknownOperators(StringRef code, mlir::ModuleOp usersOperators,
                             std::set<std::string> &unknown) {
  static const llvm::Regex call(
      "(^|[^[:alnum:]_.])ops\\.([[:alpha:]_][[:alnum:]_]*)\\.([[:alpha:]_][[:alnum:]_]*)\\(");
  for (StringRef line : llvm::split(code, '\n')) {
    llvm::SmallVector<StringRef> parts;
    for (StringRef rest = line; rest.contains("ops.") && call.match(rest, &parts);
         rest = rest.drop_front(parts[0].end() - rest.begin())) {
      std::string name = (parts[2] + "::" + parts[3]).str();
      StringRef arguments = rest.drop_front(parts[0].end() - rest.begin());
      if (parts[2] == "prim" ||
          !jit::getAllOperatorsFor(c10::Symbol::fromQualString(name)).empty()) {
        declareKeywords(name, arguments);
        continue;
      }
      StringRef before = line.take_front(parts[1].end() - line.begin());
      std::string results = "Tensor";
      if (before.ends_with("= "))
        for (size_t more = before.count(','); more > 0; --more)
          results += ", Tensor";
      auto symbol = ts::findDefinition(usersOperators, name).symbol;
      if (auto function =
              symbol ? usersOperators.lookupSymbol<mlir::func::FuncOp>(symbol) : nullptr) {
        mlir::Type type = function.getResultTypes()[0];
        results = mlir::isa<mlir::TupleType>(type)
                      ? StringRef(schemaType(type)).drop_front().drop_back().str()
                  : mlir::isa<mlir::NoneType>(type) ? ""
                                                    : schemaType(type);
      }
      declareStubSchema(name, results);
      declareKeywords(name, arguments);
      if (!symbol)
        unknown.insert(name);
    }
  }
}

/// Notes the classes of C++ extensions that the text names.
void findUnknownClasses(StringRef text, std::set<std::string> &unknown) {
  constexpr llvm::StringLiteral kPrefix = "__torch__.torch.classes.";
  auto inName = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
  while (!(text = text.split(kPrefix).second).empty()) {
    StringRef space = text.take_while(inName);
    std::string name = (space + "." + text.substr(space.size() + 1).take_while(inName)).str();
    if (!torch::getCustomClass(kPrefix.str() + name))
      unknown.insert("torch.classes." + name);
  }
}

/// For a record of an archive that LibTorch cannot load, if it was packed for some back end.
std::optional<std::string> describeOtherBackEnd(StringRef record) {
  struct BackEnd {
    const char *sign, *name, *packer;
  };
  constexpr BackEnd backEnds[] = {
      {"ConstantMKLDNNTensor", "MKLDNN", "torch.jit.optimize_for_inference"},
      {"torch.classes.vulkan", "Vulkan", "optimize_for_mobile"},
      {"torch.classes.metal", "Metal", "optimize_for_mobile"},
      {"torch.classes.tensorrt", "TensorRT", "torch_tensorrt.compile"}};
  for (auto [sign, name, packer] : backEnds)
    if (record.contains(sign))
      return std::string("has weights that are packed for ") + name +
             ", and LibTorch cannot load them; compile the model as it was before " + packer +
             ", frozen or not";
  return std::nullopt;
}

void checkPickle(StringRef name, StringRef bytes, PyTorchStreamReader &archive,
                 std::set<std::string> &unknownClasses) try {
  Pickle pickle(bytes);
  checkStorages(pickle, name.split('.').first, archive);
  for (const PickleValue &value : pickle.values())
    if (value.kind == PickleValue::Global)
      findUnknownClasses((value.items[0]->text + "." + value.text).str(), unknownClasses);
} catch (const BadPickle &) {
  throw BadFile("is damaged: " + name + " is not a pickle of LibTorch's");
}

/// LibTorch's reader never looks at a checksum. This reads a tensor in pieces that fit the cache.
uint32_t checksumOf(const ZipEntry &entry, PyTorchStreamReader &archive) {
  std::vector<uint8_t> piece(std::min<uint64_t>(entry.size, 1 << 18));
  uint32_t sum = 0;
  if (entry.size)
    archive.getRecord(
        entry.name, nullptr, entry.size, piece.size(), piece.data(),
        [&](void *, const void *, size_t count) { sum = llvm::crc32(sum, {piece.data(), count}); });
  return sum;
}

/// LibTorch takes quadratic time to load nested blocks, so this limit is checked before it does.
void checkNesting(const std::string &name, StringRef code) {
  constexpr size_t kIndent = 2, kMaxDepth = evaluation::kMaxBlockDepth;
  size_t number = 0;
  for (StringRef line : llvm::split(code, '\n'))
    if (++number; line.size() - line.ltrim(' ').size() > kIndent * (kMaxDepth + 1))
      throw BadFile(
          llvm::formatv(
              "cannot be compiled: blocks are nested more than {0} deep, in line {1} of {2}",
              kMaxDepth, number, name)
              .str());
}

/// LibTorch's warnings are about its own future, and not about the model.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning &) override {}
};

jit::Module load(const std::shared_ptr<ArchiveFile> &file, mlir::ModuleOp usersOperators,
                 const Confinement &confinement) {
  declareXnnpack();
  std::set<std::string> unknown, classes;
  std::optional<std::string> otherBackEnd;
  try {
    PyTorchStreamReader archive(file);
    for (const ZipEntry &entry : file->records()) {
      const std::string &name = entry.name;
      if (name.starts_with("data/") || name.starts_with("constants/")) {
        entry.checkSum(checksumOf(entry, archive));
        continue;
      }
      auto [data, size] = archive.getRecord(name);
      StringRef bytes(static_cast<const char *>(data.get()), size);
      entry.checkContents(bytes);
      if (name == "byteorder" && bytes != "little") // LibTorch would read the tensors as they are.
        throw BadFile("was saved on a big-endian machine, which is not supported");
      bool isPickle = name == "data.pkl" || name == "constants.pkl";
      bool isCode = name.starts_with("code/") && name.ends_with(".py");
      if (isPickle)
        checkPickle(name, bytes, archive, classes);
      if (isCode) {
        checkNesting(name, bytes);
        declareUnknownOperators(bytes, usersOperators, unknown);
        findUnknownClasses(bytes, classes);
      }
      if ((isPickle || isCode) && !otherBackEnd)
        otherBackEnd = describeOtherBackEnd(bytes);
    }
  } catch (const c10::Error &error) {
    throw explained(error, "is damaged: ");
  }

  try {
    return jit::load(file, c10::Device(c10::kCPU));
  } catch (const std::exception &error) {
    if (otherBackEnd)
      throw BadFile(*otherBackEnd);
    if (!classes.empty())
      throw BadFile("uses custom classes, whose code is in a C++ extension and not in the file: " +
                    llvm::join(classes, ", ") + "; write them in TorchScript, and save it again");
    if (confinement.hasRefused())
      throw BadFile("has code that runs while it is loaded, and is not allowed to: " +
                    describe(error));
    if (!unknown.empty())
      throw BadFile("uses operators that have no definition: " + llvm::join(unknown, ", "));
    throw explained(error, "cannot be loaded by LibTorch: ");
  }
}

void addExtraFiles(mlir::ModuleOp module, const std::shared_ptr<ArchiveFile> &file) {
  PyTorchStreamReader archive(file);
  mlir::Builder b(module);
  llvm::SmallVector<mlir::Attribute> all;
  for (const ZipEntry &entry : file->records())
    if (StringRef name = entry.name; name.consume_front("extra/")) {
      auto [data, size] = archive.getRecord(entry.name);
      all.append({b.getStringAttr(name),
                  b.getStringAttr(StringRef(static_cast<const char *>(data.get()), size))});
    }
  if (!all.empty())
    module->setAttr(ts::kExtraFilesAttribute, b.getArrayAttr(all));
}

ImportedModel loadAndImport(mlir::MLIRContext *context, StringRef path,
                            const ImportOptions &options) {
  Confinement confinement;
  auto file = std::make_shared<ArchiveFile>(path.str());
  jit::Module model = load(file, options.usersOperators, confinement);
  if (dependsOnTrainingMode(model))
    mlir::emitWarning(mlir::UnknownLoc::get(context))
        << "the model was saved in training mode, which probably was not meant; call .eval() on "
           "it before saving or tracing";
  int64_t parameters = 0;
  std::set<const void *> counted;
  for (const at::Tensor &parameter : model.parameters())
    if (counted.insert(parameter.unsafeGetTensorImpl()).second)
      parameters += parameter.numel();
  Importer importer(context);
  mlir::Attribute root = importer.constant(model._ivalue());
  mlir::OwningOpRef<mlir::ModuleOp> module = importer.finish(options.deadCode);
  module.get()->setAttr(ts::kRootAttribute, root);
  typeByExamples(*module, file);
  addExtraFiles(*module, file);
  return {.module = std::move(module), .parameters = parameters};
}

} // namespace

ImportedModel importArchive(mlir::MLIRContext *context, StringRef path,
                            const ImportOptions &options) try {
  Silence silence;
  c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  ImportedModel model;
  blameCrashOnInput(printable(path + " is probably damaged: loading it with LibTorch crashed"),
                    [&] { model = loadAndImport(context, path, options); });
  return model;
} catch (const BadFile &bad) {
  return importFailure(context, path + " " + bad.what());
} catch (const std::exception &error) {
  return importFailure(context, path + " is probably damaged: " + describe(error));
}

} // namespace quench
