// How a call of an operator without a schema offers an argument that its definition may not want.
#pragma once

namespace quench::ts {

/// After a keyword, as in "opset?": the argument is dropped unless there is such a parameter.
constexpr char kOffered = '?';

} // namespace quench::ts
