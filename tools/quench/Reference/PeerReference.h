// The reference for a .pt2 archive, which is PyTorch, and for an ONNX file, which is ONNX Runtime.
#pragma once

#include "lib/Formats/FileFormat.h"
#include "tools/quench/Reference/Reference.h"

namespace quench {

/// The build tells the names of the arguments. Throws if the peer cannot load the file.
std::unique_ptr<Reference> openPeer(const std::string &path, FileFormat format, const Build &build);

} // namespace quench
