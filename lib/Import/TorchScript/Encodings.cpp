#include "lib/Import/TorchScript/Encodings.h"

#include "lib/Abi/Twister.h"

#include "llvm/ADT/STLExtras.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/scalar_tensor.h>

namespace quench {

llvm::StringRef encodingOf(const at::Tensor &tensor) {
  if (llvm::is_contained({c10::kQUInt8, c10::kQInt8, c10::kQInt32}, tensor.scalar_type()))
    return "quantized";
  if (tensor.layout() == c10::kSparseCsr && tensor.dim() == 2)
    return "sparse_csr";
  return tensor.is_sparse() ? "sparse_coo" : tensor.is_mkldnn() ? "mkldnn" : "";
}

static std::vector<c10::IValue> quantizedParts(const at::Tensor &tensor) {
  if (tensor.qscheme() == c10::kPerTensorAffine)
    return {tensor.int_repr(), tensor.q_scale(), tensor.q_zero_point(), c10::IValue()};
  // These may view memory that packed weights own, and the model does not outlive the import.
  at::Tensor scales = tensor.q_per_channel_scales().clone();
  at::Tensor zeros = tensor.q_per_channel_zero_points().clone();
  bool isSymmetric = !zeros.is_floating_point() && !zeros.any().item<bool>();
  return {tensor.int_repr(), scales, isSymmetric ? c10::IValue(0) : zeros,
          tensor.q_per_channel_axis()};
}

/// An archive holds only a generator's seed.
static std::vector<c10::IValue> generatorParts(uint64_t seed) {
  runtime::Twister twister;
  twister.seed(seed);
  return {at::from_blob(&twister, runtime::kTwisterElements, c10::kLong).clone(),
          at::scalar_tensor(static_cast<int64_t>(seed), c10::kLong)};
}

std::vector<c10::IValue> partsOf(const c10::IValue &value) {
  if (value.isGenerator())
    return generatorParts(value.toGenerator().current_seed());
  const at::Tensor &tensor = value.toTensor();
  if (tensor.is_quantized())
    return quantizedParts(tensor);
  if (tensor.is_mkldnn())
    return {tensor.to_dense()};
  if (tensor.is_sparse())
    return {tensor._indices(), c10::IValue(), tensor._values(), tensor.sizes(),
            tensor.is_coalesced()};
  return {tensor.col_indices(), tensor.crow_indices(), tensor.values(), tensor.sizes(), true};
}

} // namespace quench
