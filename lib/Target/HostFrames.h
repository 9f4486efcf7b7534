// Keeps a host function's stack frame small, however long the model is, by moving its variables to
// memory that the instance owns.
#pragma once

#include "llvm/IR/Module.h"

namespace quench {

/// Its first argument is the instance, and it returns nothing.
void markAsHost(llvm::Function &function);
/// For a part of one that has been outlined, and has inherited its attributes.
void unmarkAsHost(llvm::Function &function);

/// Runs last before the back end. LLVM's fast register allocator never reuses a stack slot, so with
/// it, each value that it would spill becomes a variable first.
void moveHostFrames(llvm::Module &code, bool hasFastAllocator);

} // namespace quench
