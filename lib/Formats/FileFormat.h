// Tells a file's format by its contents.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench {

enum class FileFormat {
  Unknown, ///< Also any text, such as a printed graph.
  Empty,
  GitLfsPointer,

  // Zip files.
  TorchScript,
  EarlyTorchScript, ///< Up to PyTorch 1.2.
  StateDict,        ///< Anything from `torch.save`.
  TorchExport,
  TorchPackage,
  Npz,
  OtherZip, ///< Also a damaged one. Opening it tells what is wrong.

  EarlyStateDict, ///< From `torch.save` before PyTorch 1.6.
  OtherPickle,
  Safetensors,
  Onnx,
  MobileFlatbuffer,
  ExecuTorch,

  // What Quench writes.
  SharedLibrary,
  StaticLibrary,
  Wasm,
};

FileFormat identifyFormat(llvm::StringRef file);

} // namespace quench
