// Writes a graph with ONNX's own library.
#pragma once

#include "conversions/PlainToOnnx/Graph.h"
#include "llvm/Support/Error.h"

namespace quench::onnx_exit {

/// Leaves out what no output needs. Weights that would not fit in the file go to PATH.data.
llvm::Error writeFile(Graph &graph, llvm::StringRef name, llvm::StringRef signature,
                      llvm::StringRef path);

} // namespace quench::onnx_exit
