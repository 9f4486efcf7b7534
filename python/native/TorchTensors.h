// Takes and makes torch's tensors through DLPack's table of C functions, where torch has one. That
// is several times as fast as the capsules of `__dlpack__`.
#pragma once

#include <ATen/dlpack.h>
#include <nanobind/nanobind.h>

namespace quench::python {

class TorchTensors {
public:
  /// Null unless something else has imported torch.
  static const TorchTensors *loaded();

  bool isTensor(nanobind::handle object) const { return PyObject_TypeCheck(object.ptr(), type); }
  /// The tensor with any lazy negation or conjugation carried out.
  nanobind::object resolved(nanobind::handle tensor) const;

  /// Raises the version by which autograd notices that a tensor it has saved was changed.
  void countWrite(nanobind::handle tensor) const { incrementVersion(tensor); }

  /// The CUstream that torch is using on this GPU.
  void *currentStream(int32_t gpu) const;

  const DLPackExchangeAPI *exchange = nullptr; ///< Null before PyTorch 2.10.

private:
  explicit TorchTensors(nanobind::handle torch);

  PyTypeObject *type;
  nanobind::handle isNeg, isConj, incrementVersion;
};

} // namespace quench::python
