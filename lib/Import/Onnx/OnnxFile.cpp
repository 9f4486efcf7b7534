#include "lib/Import/Onnx/OnnxFile.h"

#include "lib/Formats/BadFile.h"
#include "lib/Import/Onnx/Importer.h"

namespace quench {

ImportedModel importOnnxFile(mlir::MLIRContext *context, llvm::StringRef path,
                             llvm::StringRef bytes) {
  if (bytes.size() > INT_MAX)
    throw BadFile("has more than the 2 GiB that an ONNX file can have; save its weights as "
                  "external data");
  onnx::ModelProto file;
  if (!file.ParseFromString(std::string_view(bytes)) || !file.has_graph())
    throw BadFile(kCutOff);
  return onnx_file::Importer(context, path, file).run();
}

} // namespace quench
