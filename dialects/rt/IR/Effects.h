// The services whose work outlasts a call, and those with which a GPU's host program guards them.
#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace quench::rt {

/// Starts a check of a tensor's elements on the GPU. It keeps none of its arguments' memory.
constexpr llvm::StringLiteral kCheckRange = "check_range";

/// Whether the service changes the container or the handle that is its first argument.
inline bool changesFirstArgument(llvm::StringRef service) {
  return llvm::is_contained({"append", "append_items", "dict_pop", "dict_replace", "dict_set",
                             "handle_changes", "insert", "pop", "record_retain", "record_set_flag",
                             "record_write", "set_item", "storage_grows"},
                            service);
}

inline bool writesText(llvm::StringRef service) { return service == "print" || service == "warn"; }

/// Whether the service changes the stream of random numbers that follows LibTorch's.
inline bool advancesStream(llvm::StringRef service) {
  return llvm::is_contained({"exchange_spare_normal", "seed", "stream_word", "stream_words"},
                            service);
}

} // namespace quench::rt
