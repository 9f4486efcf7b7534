// The ways in which a kernel's stages can run on a GPU. Each becomes one function, a grid, whose
// blocks take one piece of work each. At each launch the host takes the first grid that suits the
// arguments.
#pragma once

#include "conversions/LinalgToGpu/GridCode.h"

#include <functional>
#include <memory>

namespace quench::grid {

using Stages = llvm::ArrayRef<Parts>;

/// It is made twice over the kernel's operands: once on the host, and once to be emitted.
struct Schedule {
  virtual ~Schedule() = default;
  /// Asked on the host. That the indices fit a narrow grid is tested apart from this.
  virtual mlir::Value suits() = 0;
  virtual mlir::Value pieces() = 0;
  virtual void emit(mlir::Value piece) = 0;
};

/// The last form of each list is wide, and suits all that the others leave.
struct Form {
  std::string name;
  std::function<std::unique_ptr<Schedule>(GridCode &, Stages)> make;
  bool isNarrow = true, needsWarpGroups = false;
  int64_t threads = kThreads;
  int64_t minBlocks = 0; ///< How many must fit a multiprocessor, or 0 to leave that to ptxas.
};
using Forms = std::vector<Form>;

template <typename Kind>
auto making(auto... options) {
  return [=](GridCode &code, Stages stages) -> std::unique_ptr<Schedule> {
    return std::make_unique<Kind>(code, stages, options...);
  };
}

/// What the pass's option `schedule` sets, to try variants. Zero leaves a choice to the compiler.
struct Tuning {
  int64_t rows = 0, columns = 0, k = 0, stages = 0, splits = 0, blocks = 0;
  int64_t wide = 0, warpGroups = 0, synchronous = 0;

  bool isPossible() const {
    return llvm::is_contained({0, 64, 128}, rows) &&
           llvm::is_contained({0, 64, 128, 256}, columns) && llvm::is_contained({0, 16, 32}, k) &&
           (stages == 0 || (stages >= 3 && stages <= 8));
  }
};

/// For elementwise stages and scatters, of which none depends on another.
Forms elementForms();
/// The same as one schedule, whose threads take so many points each.
std::unique_ptr<Schedule> scheduleElements(GridCode &code, Stages stages, int64_t threads,
                                           int64_t steps);
Forms reductionForms();
/// For stages that share their rows. These forms may leave a launch to those of the single stages.
Forms rowForms();
/// For a matmul, and the stages that follow on its tiles.
Forms matmulForms(const Parts &matmul, bool tf32, const Tuning &tuning);

} // namespace quench::grid
