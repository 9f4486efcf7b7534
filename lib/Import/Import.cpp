#include "lib/Import/Import.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Bytes.h"
#include "lib/Import/OtherFormats.h"
#include "lib/Import/Printed/PrintedGraph.h"
#include "lib/Import/TorchScript/Loading/Archive.h"

namespace quench {

ImportedModel importModel(mlir::MLIRContext *context, llvm::StringRef path,
                          const ImportOptions &options) try {
  std::unique_ptr<llvm::MemoryBuffer> file = mapFile(path);
  FileFormat format = identifyFormat(file->getBuffer());
  if (format == FileFormat::TorchScript) {
    if (!options.weights.empty())
      throw BadFile("is an archive, which has its own weights; leave out --weights");
    return importArchive(context, path, options);
  }
  if (format == FileFormat::Unknown)
    if (auto model = importPrintedGraph(context, path, file->getBuffer(), options))
      return std::move(*model);
  throw BadFile(describeOtherFormat(format, file->getBuffer()));
} catch (const BadFile &bad) {
  return importFailure(context, path + " " + bad.what());
}

} // namespace quench
