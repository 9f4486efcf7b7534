// Estimates what a kernel costs, for the runtime's choice of threads and for profiles.
#pragma once

#include "dialects/kernel/Analysis/Stage.h"

namespace quench::kernel {

/// These are the operands and attributes of rt.launch.
struct Costs {
  Polynomial work, amount;
  bool isMatmul = false;
  std::optional<Polynomial> rows;
  int64_t separableStages = 0;
};

/// The results are over the host's values, to which this may add.
Costs costsOf(LaunchOp launch, mlir::ImplicitLocOpBuilder &host, Symbols &symbols);

} // namespace quench::kernel
