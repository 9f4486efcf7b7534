// Carries values between a compiled model and LibTorch, and makes some up.
#pragma once

#include "lib/Host/Invocation.h"

#include <ATen/core/ivalue.h>

namespace quench {

/// Copies the value. Containers need the type that the method declares.
c10::IValue toTheirs(const Invocation &ours, QuenchValue value, c10::TypePtr type);

/// Copies a value of one instance to another.
llvm::Expected<QuenchValue> copyTo(Invocation &target, const Invocation &source, QuenchValue value);

/// As randomTensor describes it.
llvm::Expected<QuenchValue> makeUp(Invocation &ours, c10::ScalarType type, c10::IntArrayRef sizes,
                                   int64_t fill);

/// A TorchScript archive keeps the sizes of its example inputs, but the elements must be made up.
llvm::Expected<QuenchValue> toOurs(Invocation &ours, const c10::IValue &example,
                                   bool keepsElements);

/// An object or an enum's member as QuenchApi::fields gives it. Any other value stays as it is.
c10::IValue withFields(const c10::IValue &value);

/// A copy that is fit only to be compared, and that no later call changes.
c10::IValue snapshotOf(const c10::IValue &value);

/// Those of a container. A dictionary's are its keys and values in turn.
std::optional<std::vector<c10::IValue>> itemsOf(const c10::IValue &value);

/// A tensor's type, a container's kind and length, or any other value itself.
std::string spell(const c10::IValue &value);

} // namespace quench
