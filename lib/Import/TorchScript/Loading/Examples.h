// The example inputs that torch.jit.trace leaves in an archive.
#pragma once

#include "lib/Import/TorchScript/Loading/ArchiveFile.h"

#include "mlir/IR/BuiltinOps.h"

#include <ATen/core/ivalue.h>

#include <map>

namespace quench {

/// By the name of their method. Empty if there are none, or they cannot be read. The tensors
/// have dtypes and sizes, but no elements.
std::map<std::string, std::vector<c10::IValue>>
readExamples(const std::shared_ptr<ArchiveFile> &file);

/// Gives the arguments of the root's methods the examples' dtypes and ranks, with all sizes
/// dynamic.
void typeByExamples(mlir::ModuleOp module, const std::shared_ptr<ArchiveFile> &file);

} // namespace quench
