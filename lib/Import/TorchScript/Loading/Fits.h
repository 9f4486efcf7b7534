// Checks a saved value against its declared type. LibTorch loads whatever a pickle puts there.
#pragma once

#include <ATen/core/ivalue.h>

namespace quench {

/// It does not look into objects.
bool fits(const c10::IValue &value, const c10::TypePtr &type);

} // namespace quench
