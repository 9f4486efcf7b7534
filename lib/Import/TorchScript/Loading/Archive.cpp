// Checks that a file is a whole TorchScript archive, and has LibTorch load it.
#include "dialects/ts/Classes.h"
#include "dialects/ts/Definitions.h"
#include "lib/Import/OtherFormats.h"
#include "lib/Import/Reader.h"
#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/ArchiveFile.h"
#include "lib/Import/TorchScript/Loading/Confinement.h"
#include "lib/Import/TorchScript/Loading/Examples.h"
#include "lib/Import/TorchScript/Loading/Storages.h"
#include "lib/Import/TorchScript/Loading/StubSchemas.h"
#include "lib/Import/TorchScript/Loading/Xnnpack.h"
#include "lib/Import/TorchScript/TrainingMode.h"
#include "lib/Support/Faults.h"
#include "lib/Support/Limits.h"
#include "lib/Support/Printable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <caffe2/serialize/inline_container.h>
#include <fmt/format.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/custom_class.h>

namespace quench {
namespace {

using llvm::StringRef;

/// `folder` has an entry for each storage of the pickle.
void checkStorages(StringRef pickle, StringRef folder, const llvm::StringMap<uint64_t> &sizes) {
  std::optional<std::vector<SavedStorage>> storages = storagesOf(pickle);
  if (!storages)
    throw BadFile("is damaged: " + folder.str() + ".pkl is not a pickle of LibTorch's");
  for (const SavedStorage &storage : *storages) {
    std::string name = (folder + "/" + storage.key).str();
    if (sizes.lookup(name) >= storage.bytes)
      continue;
    if (storage.device == "meta")
      throw BadFile("has tensors on the meta device, which hold no data; load the model's weights, "
                    "and save it again");
    throw BadFile(fmt::format("is damaged: {} has {} bytes, but its tensors need {}", name,
                              sizes.lookup(name), storage.bytes));
  }
}

/// Picks out the failures that are no fault of the file's.
BadFile explained(const std::exception &error, const std::string &verdict) {
  std::string text = describe(error);
  if (StringRef(text).contains("can't allocate memory"))
    return BadFile{"cannot be read: out of memory"};
  if (StringRef(text).contains(Confinement::kRefusal))
    return BadFile{"has code that runs while it is loaded, and is not allowed to: " + text};
  if (StringRef(text).contains("maximum supported version"))
    return BadFile{"is from a later PyTorch than this Quench can read; upgrade Quench"};
  return BadFile{verdict + text};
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
      if (parts[2] == "prim" || !jit::getAllOperatorsFor(c10::Symbol::fromQualString(name)).empty())
        continue;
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
      if (!symbol)
        unknown.insert(name);
    }
  }
}

/// Those of C++ extensions. Code has a dot after the namespace, and a pickle a line break.
void findUnknownClasses(StringRef bytes, std::set<std::string> &unknown) {
  constexpr llvm::StringLiteral kPrefix = "__torch__.torch.classes.";
  auto inName = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
  while (!(bytes = bytes.split(kPrefix).second).empty()) {
    StringRef space = bytes.take_while(inName);
    std::string name = (space + "." + bytes.substr(space.size() + 1).take_while(inName)).str();
    if (!torch::getCustomClass(kPrefix.str() + name))
      unknown.insert("torch.classes." + name);
  }
}

/// LibTorch takes quadratic time to load nested blocks, so this limit is checked before it does.
void checkNesting(const std::string &name, StringRef code) {
  constexpr size_t kIndent = 2, kDeepest = evaluation::kMaxBlockDepth;
  size_t number = 0;
  for (StringRef line : llvm::split(code, '\n'))
    if (++number; line.size() - line.ltrim(' ').size() > kIndent * (kDeepest + 1))
      throw BadFile(
          llvm::formatv(
              "cannot be compiled: blocks are nested more than {0} deep, in line {1} of {2}",
              kDeepest, number, name)
              .str());
}

/// LibTorch's warnings are about its own future, and not about the model.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning &) override {}
};

jit::Module load(const std::string &path, mlir::ModuleOp usersOperators) {
  auto file = std::make_shared<ArchiveFile>(path);
  llvm::StringMap<uint64_t> sizes;
  for (const ZipEntry &entry : file->entries())
    sizes[entry.name] = entry.size;
  declareXnnpack();
  std::set<std::string> unknown, classes;
  std::optional<std::string> otherBackEnd;
  try {
    caffe2::serialize::PyTorchStreamReader archive(file);
    for (const ZipEntry &entry : file->entries()) {
      const std::string &name = entry.name;
      auto [data, size] = archive.getRecord(name);
      StringRef bytes(static_cast<const char *>(data.get()), size);
      // PyTorch can be told to leave the checksums at zero.
      if (entry.checksum != 0 && llvm::crc32(llvm::arrayRefFromStringRef(bytes)) != entry.checksum)
        throw BadFile("is damaged: the checksum of " + name + " is wrong");
      if (name == "byteorder" && bytes != "little") // LibTorch would read the tensors as they are.
        throw BadFile("was saved on a big-endian machine, which is not supported");
      bool isPickle = name == "data.pkl" || name == "constants.pkl";
      bool isCode = name.starts_with("code/") && name.ends_with(".py");
      if (isPickle)
        checkStorages(bytes, StringRef(name).split('.').first, sizes);
      if (isCode) {
        checkNesting(name, bytes);
        declareUnknownOperators(bytes, usersOperators, unknown);
      }
      if (isPickle || isCode) {
        findUnknownClasses(bytes, classes);
        otherBackEnd = otherBackEnd ? otherBackEnd : describeOtherBackEnd(bytes);
      }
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
    if (!unknown.empty() && !StringRef(error.what()).contains(Confinement::kRefusal))
      throw BadFile("uses operators that have no definition: " + llvm::join(unknown, ", "));
    throw explained(error, "cannot be loaded by LibTorch: ");
  }
}

void addExtraFiles(mlir::ModuleOp module, const std::string &path) {
  auto file = std::make_shared<ArchiveFile>(path);
  caffe2::serialize::PyTorchStreamReader archive(file);
  mlir::Builder b(module);
  llvm::SmallVector<mlir::Attribute> all;
  for (const ZipEntry &entry : file->entries())
    if (StringRef name = entry.name; name.consume_front("extra/")) {
      auto [data, size] = archive.getRecord(entry.name);
      all.append({b.getStringAttr(name),
                  b.getStringAttr(StringRef(static_cast<const char *>(data.get()), size))});
    }
  if (!all.empty())
    module->setAttr(ts::kExtraFilesAttribute, b.getArrayAttr(all));
}

mlir::OwningOpRef<mlir::ModuleOp> importArchive(mlir::MLIRContext *context, const std::string &path,
                                                int64_t &parameters, mlir::ModuleOp usersOperators,
                                                DeadCode deadCode) {
  Confinement confinement;
  jit::Module model = load(path, usersOperators);
  if (dependsOnTrainingMode(model))
    mlir::emitWarning(mlir::UnknownLoc::get(context))
        << "the model was saved in training mode, which probably was not meant; call .eval() on "
           "it before saving or tracing";
  std::set<const void *> counted;
  for (const at::Tensor &parameter : model.parameters())
    if (counted.insert(parameter.unsafeGetTensorImpl()).second)
      parameters += parameter.numel();
  Importer importer(context);
  mlir::Attribute root = importer.constant(model._ivalue());
  mlir::OwningOpRef<mlir::ModuleOp> module = importer.finish(deadCode);
  module.get()->setAttr(ts::kRootAttribute, root);
  typeByExamples(*module, path);
  addExtraFiles(*module, path);
  return module;
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readArchive(mlir::MLIRContext *context, StringRef path,
                                              int64_t &parameters, mlir::ModuleOp usersOperators,
                                              DeadCode deadCode) {
  Silence silence;
  c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  mlir::OwningOpRef<mlir::ModuleOp> module;
  try {
    blameCrashOnInput(
        printable(path + " is probably damaged: loading it with LibTorch crashed"),
        [&] { module = importArchive(context, path.str(), parameters, usersOperators, deadCode); });
  } catch (const BadFile &error) {
    mlir::emitError(mlir::UnknownLoc::get(context)) << path << " " << std::string(error.what());
  } catch (const std::exception &error) {
    mlir::emitError(mlir::UnknownLoc::get(context))
        << path << " is probably damaged: " << describe(error);
  }
  return module;
}

} // namespace quench
