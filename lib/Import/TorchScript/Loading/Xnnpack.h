// Lets a LibTorch that was built without XNNPACK load and run what `optimize_for_mobile` has made.
#pragma once

namespace quench {

/// Adds the classes `xnnpack.*OpContext` and the operators `prepacked::*`, unless they are there.
void declareXnnpack();

} // namespace quench
