// What autograd knows of a tensor, where the compiler cannot tell.
//
// A record is a list of the tensor's `.grad` and its state. That of a view also has its base's.
#pragma once

#include <stdint.h>

namespace quench::runtime {

/// A caller gives one of the first four; see QuenchApi::set_autograd.
enum class GradState : int64_t {
  Plain,
  Leaf,
  Upstream, ///< Computed by the caller.
  Tied,     ///< Computed by the caller from another argument.
  Presumed, ///< A leaf, as the method needs it to be and the caller cannot say.
  Computed,
};

/// Beside the state: after `retain_grad`; and in a *sealed* view, to which no write may be
/// recorded. That is one of several from an operator such as `split`, one made under no_grad, or a
/// view of either.
constexpr int64_t kRetains = 8, kSealed = 16;

} // namespace quench::runtime
