#include "python/native/TorchTensors.h"

namespace nb = nanobind;

namespace quench::python {

// What this refers to is kept for good, as torch cannot be unloaded.
TorchTensors::TorchTensors(nb::handle torch) {
  nb::handle tensor = nb::object(torch.attr("Tensor")).release();
  type = reinterpret_cast<PyTypeObject *>(tensor.ptr());
  isNeg = nb::object(tensor.attr("is_neg")).release();
  isConj = nb::object(tensor.attr("is_conj")).release();
  incrementVersion =
      nb::object(torch.attr("autograd").attr("graph").attr("increment_version")).release();
  nb::object table = nb::getattr(tensor, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(table.ptr(), "dlpack_exchange_api"))
    return;
  auto *header = static_cast<DLPackExchangeAPIHeader *>(
      PyCapsule_GetPointer(table.ptr(), "dlpack_exchange_api"));
  while (header && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  exchange = reinterpret_cast<const DLPackExchangeAPI *>(header);
}

const TorchTensors *TorchTensors::loaded() {
  static const TorchTensors *known = nullptr;
  if (known)
    return known;
  nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (torch && nb::hasattr(torch, "Tensor") && nb::hasattr(torch, "autograd"))
    known = new TorchTensors(torch);
  return known;
}

void *TorchTensors::currentStream(int32_t gpu) const {
  void *stream = nullptr;
  if (!exchange)
    return reinterpret_cast<void *>(nb::cast<uintptr_t>(
        nb::module_::import_("torch.cuda").attr("current_stream")(gpu).attr("cuda_stream")));
  if (exchange->current_work_stream(kDLCUDA, gpu, &stream) != 0)
    throw nb::python_error();
  return stream;
}

nb::object TorchTensors::resolved(nb::handle tensor) const {
  if (isNeg(tensor).is(Py_False) && isConj(tensor).is(Py_False))
    return nb::borrow(tensor);
  return tensor.attr("resolve_neg")().attr("resolve_conj")();
}

} // namespace quench::python
