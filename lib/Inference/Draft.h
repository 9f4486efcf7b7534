// The types of a method's arguments while they are searched for, and the tensors within them.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "lib/Support/InputType.h"

namespace quench::inference {

/// The rank that is tried first, and kept if the code takes any: a batch of rows.
constexpr int64_t kUsualRank = 2;

bool isFloat(DType dtype);
/// f32 for any other float, and f64 for f32.
DType otherFloat(DType dtype);

InputType openTensor(DType dtype, int64_t rank);

/// A first type for a declared one. A dictionary of tensors under strings starts without keys.
/// Gives nothing for what a caller cannot pass.
std::optional<InputType> firstDraft(const evaluation::Model &model, mlir::Type declared,
                                    DType dtype);

/// The path of an item, given its container's, as in `state[0]` or `data['pos']`.
std::string pathOfItem(const std::string &path, const InputType &container, size_t index);

/// Visits the type and all within it, each with its path.
void forEachPart(InputType &type, const std::string &path,
                 llvm::function_ref<void(InputType &, const std::string &)> visit);

/// A size is dynamic unless it has been found to be 1. An Optional argument is either None or its
/// other type, and becomes a union only in the end.
struct Draft {
  std::vector<std::string> names;
  std::vector<InputType> types;

  /// By their paths, in order.
  std::vector<std::pair<std::string, InputType *>> parts(InputType::Kind kind);
  /// There must be one with this path.
  InputType &tensor(llvm::StringRef path);
  std::vector<std::string> spell() const;
};

} // namespace quench::inference
