// Joins neighbouring launches on a GPU into kernels with several stages. There are three kinds:
//
// - Reductions and elementwise stages that share their rows, as in a softmax or a norm.
// - In a loop, a product and elementwise stages on a few of its columns, as in a recurrent step.
// - Stages that do not depend on each other, as the parts of a padding or a concatenation.
#pragma once

#include "conversions/NdToLinalg/Kernels.h"

namespace quench::lowering {

using MayAlias = llvm::function_ref<bool(mlir::Value, mlir::Value)>;

/// Takes stages in the order of the program, and sets the rows of those that share them. Each group
/// is to be launched in place of its last stage.
std::vector<llvm::ArrayRef<Stage>> fuseStages(llvm::MutableArrayRef<Stage> stages,
                                              MayAlias mayAlias);

} // namespace quench::lowering
