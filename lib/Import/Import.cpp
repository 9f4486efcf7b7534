#include "lib/Import/Import.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Bytes.h"
#include "lib/Import/Export/ExportedProgram.h"
#include "lib/Import/Onnx/OnnxFile.h"
#include "lib/Import/OtherFormats.h"
#include "lib/Import/Printed/PrintedGraph.h"
#include "lib/Import/TorchScript/Loading/Archive.h"

#include "mlir/IR/Verifier.h"

namespace quench {

static ImportedModel verified(ImportedModel model) {
  return mlir::failed(mlir::verify(*model.module)) ? ImportedModel() : std::move(model);
}

ImportedModel importModel(mlir::MLIRContext *context, llvm::StringRef path,
                          const ImportOptions &options) try {
  std::unique_ptr<llvm::MemoryBuffer> file = mapFile(path);
  FileFormat format = identifyFormat(file->getBuffer());
  if (!options.weights.empty() &&
      llvm::is_contained({FileFormat::TorchScript, FileFormat::TorchExport, FileFormat::Onnx},
                         format))
    throw BadFile(llvm::Twine(format == FileFormat::Onnx ? "is an ONNX file" : "is an archive") +
                  ", which has its own weights; leave out --weights");
  if (format == FileFormat::TorchScript)
    return importArchive(context, path, options);
  if (format == FileFormat::TorchExport)
    return verified(importExportedProgram(context, path, file->getBuffer()));
  if (format == FileFormat::Onnx)
    return verified(importOnnxFile(context, path, file->getBuffer()));
  if (format == FileFormat::Unknown)
    if (auto model = importPrintedGraph(context, path, file->getBuffer(), options))
      return std::move(*model);
  throw BadFile(describeOtherFormat(format, file->getBuffer()));
} catch (const BadFile &bad) {
  return importFailure(context, path + " " + bad.what());
}

} // namespace quench
