// Writes a model as an archive of one object with one global symbol, so that a program can hold any
// number of models, from any versions of Quench.
#include "lib/Support/Files.h"
#include "lib/Target/Bindings.h"
#include "lib/Target/Link.h"
#include "lib/Target/Outputs.h"
#include "lib/Target/WeightsObject.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace quench {

static Error keepOnlyEntry(StringRef bytes, StringRef entry, raw_ostream &output) {
  Expected<std::unique_ptr<object::Binary>> binary = object::createBinary({bytes, "model.o"});
  if (!binary)
    return binary.takeError();
  objcopy::ConfigManager changes;
  changes.ELF.LocalizeHidden = true;
  changes.Common.SymbolsToRename["quench_api"] = entry;
  return objcopy::executeObjcopyOnBinary(changes, **binary, output);
}

/// LLVM writes the archive for the object as it was linked, which then gives way to the whole one.
static Error writeArchiveOf(StringRef linked, StringRef member, const FileWithWeights &whole,
                            raw_ostream &output) {
  std::string archive;
  raw_string_ostream stream(archive);
  if (Error error = writeArchiveToStream(stream, NewArchiveMember(MemoryBufferRef(linked, member)),
                                         SymtabWritingMode::NormalSymtab, object::Archive::K_GNU,
                                         /*Deterministic=*/true, /*Thin=*/false))
    return error;
  std::string endOfHeader = fmt::format("{:<10}`\n", whole.size());
  if (endOfHeader.size() > 12)
    return createStringError("a static library has room for 10 GB; write a .so file");
  output << StringRef(archive).drop_back(alignTo(linked.size(), 2) + endOfHeader.size())
         << endOfHeader;
  whole.write(output);
  output << (whole.size() % 2 ? "\n" : "");
  return Error::success();
}

Error writeStaticLibrary(mlir::ModuleOp module, const CodeOptions &options, StringRef path) {
  std::string name = identifierFor(sys::path::stem(path));
  Expected<std::string> header = cHeader(module, name);
  if (!header)
    return header.takeError();
  Link link(options);
  if (Error error = link.addModel(module))
    return error;
  SmallString<0> joined, object;
  raw_svector_ostream joinedStream(joined), objectStream(object);
  if (Error error = link.run({"-r", "--force-group-allocation", "-u", "quench_api"}, joinedStream))
    return error;
  if (Error error = keepOnlyEntry(joined, name + "_api", objectStream))
    return error;
  return writeWithCompanions(path, {{".h", *header}}, [&](raw_ostream &output) {
    return writeArchiveOf(object, name + ".o", {object, weightsOf(module)}, output);
  });
}

} // namespace quench
