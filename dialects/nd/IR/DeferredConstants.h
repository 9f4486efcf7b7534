// Constants that are computed only as they are written out. Folding, packing and encoding each make
// new weights from old ones, and would otherwise hold all of them several times.
#pragma once

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"

namespace quench::nd {

/// Computes a constant's elements from those of its sources.
using Recipe = std::function<mlir::AsmResourceBlob(llvm::ArrayRef<const char *> sources)>;

/// From now on, the context's computed constants are resources without data, which cannot be
/// printed. Otherwise each recipe runs at once.
void deferConstants(mlir::MLIRContext *context);

/// Recipes of one name with equal `parameters`, if any are given, do the same. Deferred ones then
/// give one constant for the same sources, as in the clones of a method.
mlir::ElementsAttr computedConstant(mlir::RankedTensorType type, llvm::StringRef name,
                                    llvm::ArrayRef<mlir::Attribute> sources, Recipe recipe,
                                    llvm::ArrayRef<int64_t> parameters = {});

/// Calls back with the elements of each constant in turn. Each recipe runs at most once, and its
/// result is freed after its last use.
void forElements(llvm::ArrayRef<mlir::Attribute> constants,
                 llvm::function_ref<void(mlir::Attribute, llvm::ArrayRef<char>)> use);

uint64_t bytesOf(mlir::ShapedType type);
/// Memory for a recipe to fill.
mlir::AsmResourceBlob zerosOf(mlir::ShapedType type);

} // namespace quench::nd
