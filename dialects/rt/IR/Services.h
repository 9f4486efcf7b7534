// What the compiler knows of the runtime's services, which rt.call reaches by name.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace quench::rt {

/// Starts a check of a tensor's elements on the GPU. It keeps none of its arguments' memory.
constexpr llvm::StringLiteral kCheckRange = "check_range";
/// Makes a container from a constant string, which lib/Runtime/Values/Data.cpp describes.
constexpr llvm::StringLiteral kNewData = "new_data";
/// The same for a container that is only read. The runtime has no such service: the call becomes a
/// state slot, which the initialiser fills.
constexpr llvm::StringLiteral kConstantData = "constant_data";

/// How many arguments the service reads on every call. Nothing if there is no such service.
std::optional<unsigned> minArguments(llvm::StringRef service);

/// Whether the service changes the container or the handle that is its first argument.
bool changesFirstArgument(llvm::StringRef service);
bool writesText(llvm::StringRef service);
/// Whether the service changes the stream of random numbers that follows LibTorch's.
bool advancesStream(llvm::StringRef service);
/// Whether the service can tell how its tensors lie in memory, and which handles are one.
bool seesStorage(llvm::StringRef service);

} // namespace quench::rt
