// The calls that `quench verify` makes on both sides, and how they turn out.
#pragma once

#include "lib/Host/Invocation.h"

#include <cmath>
#include <memory>

namespace quench {

/// Each side gets a copy of the arguments, so a call can be made again.
struct Call {
  std::string method; ///< Or a path, such as `encoder.forward`.
  std::shared_ptr<Invocation> holder;
  std::vector<QuenchValue> arguments;
};

/// The method that a seeded variant of a model has been given. It calls `torch.manual_seed(0)`.
constexpr const char *kSeedMethod = "quench_verify_seed";

/// A compiled model, or a variant of it.
struct Build {
  /// For `forward`, that of the call which also runs the hooks.
  int64_t indexOf(llvm::StringRef method) const;

  std::shared_ptr<const QuenchApi> api;
  bool isSeeded = false;
  std::string onnxFile; ///< If there is one, it takes the calls, and the library only types them.
};

struct Raised {
  std::string message;
  /// Of LibTorch's only: the model's "file:line" if it is known, and the whole traceback.
  std::string line, traceback;
};

/// How one leaf of a result, or an argument after the call, compares with LibTorch's.
struct Difference {
  bool isEqual() const { return mismatch.empty() && error == 0; }

  std::string path, type;
  /// The largest of an element, as ElementErrors.h measures it.
  double error = 0, tolerance = 0;
  double meanError = 0;  ///< As ElementErrors.h measures it.
  std::string mismatch;  ///< If the two cannot even be subtracted.
  bool isRandom = false; ///< What differs also changes with the seed.
  /// A tensor of the right dtype, whose sizes on LibTorch change with the last bits of the inputs.
  bool isUnstable = false;
};

struct Comparison {
  std::optional<Raised> ourError, theirError;
  bool raisesAtRandom = false;
  std::vector<Difference> differences;
};

struct Tolerance {
  bool accepts(const Difference &difference) const {
    if (!difference.mismatch.empty() || difference.error == 0)
      return difference.isEqual();
    if (isRounded)
      return std::isfinite(difference.meanError) && (!limit || difference.meanError <= *limit);
    return difference.tolerance != 0 && difference.error <= limit.value_or(difference.tolerance);
  }

  std::optional<double> limit; ///< In place of each dtype's own.
  bool isRounded = false;      ///< On purpose, by the options.
};

} // namespace quench
