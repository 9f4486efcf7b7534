// Runs an archive on LibTorch, for `quench verify` to compare with. No compiled model uses this.
#pragma once

#include "lib/Host/Invocation.h"
#include "lib/Support/InputType.h"

#include <memory>

namespace quench {

/// How one leaf of a result, or an argument after the call, compares with LibTorch's.
struct Difference {
  std::string path, type;
  /// The largest of an element, as ElementErrors.h measures it.
  double error = 0, tolerance = 0;
  double meanError = 0; ///< As ElementErrors.h measures it.
  std::string mismatch; ///< If the two cannot even be subtracted.
};

struct Comparison {
  std::optional<std::string> ourError, theirError;
  std::vector<Difference> differences;
};

class Reference {
public:
  static llvm::Expected<std::unique_ptr<Reference>> open(const std::string &path,
                                                         const std::string &method);
  virtual ~Reference() = default;

  /// Made-up inputs of the sizes that a trace was made with, if the archive has them.
  virtual llvm::Expected<std::optional<std::vector<QuenchValue>>> examples(Invocation &ours) = 0;
  /// Normal numbers for floats, and 0 or 1 for integers, which are then valid as indices.
  virtual llvm::Expected<QuenchValue> randomTensor(Invocation &ours, DType dtype,
                                                   llvm::ArrayRef<int64_t> sizes) = 0;
  /// Calls both from their first state.
  virtual Comparison compare(Invocation &ours, int64_t method,
                             llvm::ArrayRef<QuenchValue> arguments) = 0;
};

} // namespace quench
