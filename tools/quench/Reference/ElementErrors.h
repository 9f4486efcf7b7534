// Measures how far a tensor is from LibTorch's, element by element.
#pragma once

#include <ATen/core/Tensor.h>

namespace quench {

/// The largest error that rounding explains in this dtype; 0 for integers.
double toleranceOf(c10::ScalarType dtype);

/// The largest error of an element, relative to its own magnitude. One that is small by
/// cancellation has the rounding error of its terms, so no magnitude counts as less than a typical
/// one, which huge elements cannot raise.
///
/// `perturbed`, if defined, is LibTorch's result for inputs that differ in their last bits.
/// Elements that move under it are rounding noise, and may be off by about as much as they move.
double largestError(const at::Tensor &ours, const at::Tensor &theirs, const at::Tensor &perturbed,
                    double tolerance);

/// The root mean square of the errors, relative to that of the elements. For integers it is the
/// share of the elements that differ.
double meanError(const at::Tensor &ours, const at::Tensor &theirs);

/// Moves each element of a floating-point tensor by about its last bit.
void perturb(const at::Tensor &tensor);

} // namespace quench
