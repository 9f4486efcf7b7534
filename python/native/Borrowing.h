// Borrows another library's array through DLPack, and hands it to a model with no copy.
#pragma once

#include "python/native/TorchTensors.h"
#include "quench/quench.h"

#include <nanobind/ndarray.h>

#include <memory>
#include <stdexcept>

namespace quench::python {

namespace nb = nanobind;

struct RunError : std::runtime_error {
  using runtime_error::runtime_error;
};

using Library = std::shared_ptr<const QuenchApi>;

struct DType {
  static const DType &of(int32_t ours);
  nb::dlpack::dtype theirs() const { return {static_cast<uint8_t>(code), bits, 1}; }

  QuenchDType ours;
  nb::dlpack::dtype_code code;
  uint8_t bits;
  const char *torchName;
};

/// The module if something else has imported it, and otherwise null.
nb::handle loaded(const char *name);
bool isInstance(nb::handle object, const char *module, const char *type);

/// Where a tensor's elements are.
struct Placement {
  bool operator==(const Placement &other) const;

  QuenchTensor tensor;
  int32_t gpu; ///< Negative for the host's memory.
};

struct Borrowed : Placement {
  /// `torch` is null unless the object is its tensor.
  Borrowed(nb::handle object, const TorchTensors *torch);

  /// The instance has the lease from then on, until it lets go of the tensor. Throws on failure.
  QuenchValue handTo(const QuenchApi &api, QuenchInstance *instance);

  std::shared_ptr<void> lease; ///< Keeps the array alive. It may end on any thread.
};

Placement placementOf(nb::handle tensor, const TorchTensors &torch);

} // namespace quench::python
