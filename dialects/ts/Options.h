// The options of a compilation that evaluation reads from the model's module.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::ts {

/// PyTorch runs the model one operator after the other, without TorchScript's default executor.
constexpr llvm::StringLiteral kEagerAttribute = "ts.eager";
/// `--precision fast`.
constexpr llvm::StringLiteral kFastPrecisionAttribute = "ts.fast_precision";
/// "linalg" or "onnx", for an output that needs no runtime. It is also the key of its variants.
constexpr llvm::StringLiteral kSideExitAttribute = "ts.side_exit";
/// `--attribute`: an array of paths.
constexpr llvm::StringLiteral kKeptAttributesAttribute = "ts.kept_attributes";
/// `-g`.
constexpr llvm::StringLiteral kDebugAttribute = "ts.debug";

} // namespace quench::ts
