// Finds which nodes of an ONNX graph to run, and when. Tools that edit graphs leave them unsorted.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <onnx/onnx_pb.h>

namespace quench::onnx_file {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The indices of the nodes that the outputs need, each after those that it reads, and otherwise in
/// the file's order. Throws a BadFile for a cycle, and for a value that is defined twice.
std::vector<int> orderOf(const Nodes &nodes, llvm::ArrayRef<llvm::StringRef> outputs);

} // namespace quench::onnx_file
