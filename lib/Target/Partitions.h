// Cuts a module into partitions that compile side by side, and sets apart what is not worth
// optimising.
#pragma once

#include "llvm/ADT/SmallString.h"
#include "llvm/IR/Module.h"

namespace quench {

/// Gives bitcode, since each thread needs a context of its own. The first partition has the tables
/// and the long host functions, which only launch kernels. The partitions do not depend on the
/// number of cores, so neither does the output.
std::vector<llvm::SmallString<0>> cutIntoPartitions(llvm::Module &code);

} // namespace quench
