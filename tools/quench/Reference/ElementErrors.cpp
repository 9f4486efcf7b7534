#include "tools/quench/Reference/ElementErrors.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>

namespace quench {
namespace {

/// The largest of many normal numbers is about this many times their lowest decile.
constexpr double kMaxPerDecile = 32;
/// The largest of many rounding errors is less than this many times their median.
constexpr double kMaxPerMedian = 16;
/// The magnitude of the terms of a result that should be zero, which nothing else tells.
constexpr double kMagnitudeOfZero = 1e-3;

at::Tensor widened(const at::Tensor &tensor) {
  return tensor.detach().to(tensor.is_complex() ? at::kComplexDouble : at::kDouble).flatten();
}

at::Tensor differing(const at::Tensor &ours, const at::Tensor &theirs) {
  return ours.ne(theirs)
      .logical_and(ours.isnan().logical_and(theirs.isnan()).logical_not())
      .flatten();
}

double valueAtShare(const at::Tensor &values, double share) {
  auto rank = static_cast<int64_t>(share * static_cast<double>(values.numel()));
  return std::get<0>(values.kthvalue(rank + 1)).item<double>();
}

} // namespace

double toleranceOf(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
  case at::kHalf:
    return 5e-3;
  case at::kBFloat16:
    return 3e-2;
  case at::kFloat:
    return 2e-4;
  case at::kDouble:
    return 1e-9;
  default:
    return 0;
  }
}

double largestError(const at::Tensor &ours, const at::Tensor &theirs, const at::Tensor &perturbed,
                    double tolerance) {
  at::Tensor differs = differing(ours, theirs);
  if (!differs.any().item<bool>())
    return 0;
  at::Tensor wanted = widened(theirs).masked_select(differs), magnitudes = wanted.abs();
  at::Tensor gaps = widened(ours).masked_select(differs).sub(wanted).abs();
  if (!gaps.isfinite().all().item<bool>())
    return std::numeric_limits<double>::infinity();

  double largest = widened(theirs).abs().nan_to_num(0, 0, 0).max().item<double>();
  at::Tensor nonzero = magnitudes.masked_select(magnitudes.gt(0));
  double typical = nonzero.numel() == 0
                       ? kMagnitudeOfZero
                       : std::min(largest, kMaxPerDecile * valueAtShare(nonzero, 0.1));
  at::Tensor isOff = gaps.gt(magnitudes.clamp_min(typical).mul(tolerance));
  if (perturbed.defined() && tolerance > 0 && isOff.any().item<bool>()) {
    at::Tensor moves = widened(perturbed).masked_select(differs).sub(wanted).abs();
    double noise = kMaxPerMedian * valueAtShare(moves.masked_select(isOff).nan_to_num(0, 0), 0.5);
    typical = std::max(typical, std::min(noise / tolerance, std::max(largest, kMagnitudeOfZero)));
  }
  // Two integers beyond 2^53 may be one double.
  return std::max(gaps.div(magnitudes.clamp_min(typical)).max().item<double>(),
                  std::numeric_limits<double>::min());
}

double meanError(const at::Tensor &ours, const at::Tensor &theirs) {
  at::Tensor differs = differing(ours, theirs);
  if (!differs.any().item<bool>())
    return 0;
  if (toleranceOf(theirs.scalar_type()) == 0)
    return differs.to(at::kDouble).mean().item<double>();
  auto norm = [](const at::Tensor &values) { return values.square().sum().sqrt().item<double>(); };
  at::Tensor gaps = widened(ours).sub(widened(theirs)).masked_select(differs).abs();
  if (!gaps.isfinite().all().item<bool>())
    return std::numeric_limits<double>::infinity();
  return norm(gaps) / std::max(norm(widened(theirs).abs().nan_to_num(0, 0, 0)),
                               std::numeric_limits<double>::min());
}

void perturb(const at::Tensor &tensor) {
  c10::ScalarType part = c10::toRealValueType(tensor.scalar_type());
  double step = part == at::kHalf       ? 0x1p-10
                : part == at::kBFloat16 ? 0x1p-7
                : part == at::kFloat    ? 0x1p-23
                                        : 0x1p-52;
  // The default generator is the model's, whose numbers must stay the same.
  static const at::Generator generator = at::detail::createCPUGenerator(/*seed_val=*/2);
  if (c10::isFloatingType(part))
    tensor.mul_(at::randn(tensor.sizes(), generator, at::kDouble).mul(step).add(1));
}

} // namespace quench
