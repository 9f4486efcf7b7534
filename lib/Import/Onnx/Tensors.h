// Reads the tensors of an ONNX file: from raw bytes, from typed fields, or from a file beside it.
#pragma once

#include "lib/Import/Weights/Weights.h"

#include <onnx/onnx_pb.h>

namespace quench::onnx_file {

/// Gives nothing for one of ONNX's data types that Quench lacks.
std::optional<DType> dtypeOfCode(int64_t code);
std::string nameOfCode(int64_t code);

/// Each function throws a BadFile.
class Tensors {
public:
  explicit Tensors(llvm::StringRef modelPath) : modelPath(modelPath) {}

  /// Quench must have its dtype. A tensor is read only once, and then loses its raw bytes.
  const Weight &read(const onnx::TensorProto &tensor);

  int64_t elementsRead() const { return elements; }
  /// The paths of the external data that has been read.
  std::vector<std::string> externalFiles() const;

private:
  struct File {
    std::unique_ptr<llvm::MemoryBuffer> contents;
    std::map<std::pair<uint64_t, uint64_t>, Bytes> parts; ///< By their offsets and lengths.
    uint64_t bytesRead = 0;
  };

  Bytes external(const onnx::TensorProto &tensor, uint64_t size);
  File &open(llvm::StringRef location);

  std::string modelPath;
  int64_t elements = 0;
  std::map<const onnx::TensorProto *, Weight> known;
  std::map<std::string, File> files;       ///< By their real paths.
  std::map<std::string, File *> locations; ///< By the paths that the model gives.
};

} // namespace quench::onnx_file
