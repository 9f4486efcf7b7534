#include "python/native/Borrowing.h"

#include <algorithm>
#include <string>

namespace quench::python {
namespace {

using Code = nb::dlpack::dtype_code;
constexpr DType kDTypes[] = {{QUENCH_F32, Code::Float, 32, "float32"},
                             {QUENCH_I64, Code::Int, 64, "int64"},
                             {QUENCH_B8, Code::Bool, 8, "bool"},
                             {QUENCH_U8, Code::UInt, 8, "uint8"},
                             {QUENCH_I8, Code::Int, 8, "int8"},
                             {QUENCH_I16, Code::Int, 16, "int16"},
                             {QUENCH_I32, Code::Int, 32, "int32"},
                             {QUENCH_F16, Code::Float, 16, "float16"},
                             {QUENCH_F64, Code::Float, 64, "float64"},
                             {QUENCH_BF16, Code::Bfloat, 16, "bfloat16"},
                             {QUENCH_C64, Code::Complex, 64, "complex64"},
                             {QUENCH_C128, Code::Complex, 128, "complex128"}};

/// An object with the same elements that DLPack can describe.
nb::object exportable(nb::handle object, bool isTorch) {
  if (!isTorch) {
    // The model may write to its arguments.
    bool isFrozen = isInstance(object, "numpy", "ndarray") &&
                    !nb::cast<bool>(object.attr("flags").attr("writeable"));
    return isFrozen ? object.attr("copy")() : nb::borrow(object);
  }
  try {
    return loaded("torch").attr("_C").attr("_to_dlpack")(object.attr("detach")());
  } catch (const nb::python_error &error) {
    throw RunError(std::string("the tensor cannot be shared: ") + nb::str(error.value()).c_str());
  }
}

/// A capsule with a copy of an array that DLPack marks as read-only, or else None.
nb::object writableCopy(nb::handle object) {
  if (nb::ndarray<nb::ro> frozen; !nb::try_cast(object, frozen, /*convert=*/false))
    return nb::none();
  try {
    return object.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0),
                                     nb::arg("copy") = true);
  } catch (const nb::python_error &) {
    return nb::none();
  }
}

/// `object` serves only the message.
void describe(const DLTensor &theirs, nb::handle object, Placement &placement) {
  QuenchTensor &ours = placement.tensor;
  nb::dlpack::dtype given{theirs.dtype.code, theirs.dtype.bits, theirs.dtype.lanes};
  const auto *dtype = std::ranges::find(kDTypes, given, &DType::theirs);
  DLDeviceType place = theirs.device.device_type;
  placement.gpu = place == kDLCUDA || place == kDLCUDAManaged ? theirs.device.device_id : -1;
  if (placement.gpu < 0 && place != kDLCPU && place != kDLCUDAHost)
    throw RunError("the tensor is neither on the CPU nor on an NVIDIA GPU");
  if (dtype == std::end(kDTypes))
    throw RunError(std::string("dtype ") +
                   nb::str(nb::handle(nb::getattr(object, "dtype", nb::none()))).c_str() +
                   " is not supported");
  ours.data = static_cast<char *>(theirs.data) + theirs.byte_offset;
  ours.dtype = dtype->ours;
  ours.rank = theirs.ndim;
  std::copy_n(theirs.shape, std::min(ours.rank, QUENCH_MAX_RANK), ours.sizes);
  std::copy_n(theirs.strides, std::min(ours.rank, QUENCH_MAX_RANK), ours.strides);
}

/// Fails quietly, so that the slower way can say what is wrong.
bool borrowByExchange(const DLPackExchangeAPI &exchange, nb::handle tensor, Borrowed &borrowed) {
  DLManagedTensorVersioned *managed = nullptr;
  if (exchange.managed_tensor_from_py_object_no_sync(tensor.ptr(), &managed) != 0) {
    PyErr_Clear();
    return false;
  }
  borrowed.lease.reset(managed, [](DLManagedTensorVersioned *self) {
    if (self->deleter)
      self->deleter(self);
  });
  describe(managed->dl_tensor, tensor, borrowed);
  return true;
}

struct Exported {
  ~Exported() {
    if (!pin || !nb::is_alive())
      return;
    nb::gil_scoped_acquire gil;
    pin.dec_ref();
    array = {};
  }

  nb::ndarray<> array;
  /// NumPy does not move an array that has a weak reference, even for `resize(refcheck=False)`.
  nb::handle pin;
};

void borrowByCapsule(nb::handle object, bool isTorch, Borrowed &borrowed) {
  auto exported = std::make_shared<Exported>();
  nb::ndarray<> &array = exported->array;
  if (!nb::try_cast(exportable(object, isTorch), array, /*convert=*/false) &&
      !nb::try_cast(writableCopy(object), array, /*convert=*/false))
    throw RunError(std::string("a model cannot take this ") + nb::inst_name(object).c_str());
  nb::dlpack::dtype dtype = array.dtype();
  describe({array.data(),
            {static_cast<DLDeviceType>(array.device_type()), array.device_id()},
            static_cast<int32_t>(array.ndim()),
            {dtype.code, dtype.bits, dtype.lanes},
            const_cast<int64_t *>(array.shape_ptr()),
            const_cast<int64_t *>(array.stride_ptr())},
           object, borrowed);
  if (isInstance(object, "numpy", "ndarray")) {
    nb::object base = object.attr("base");
    exported->pin = nb::weakref(isInstance(base, "numpy", "ndarray") ? base : object).release();
  }
  borrowed.lease = std::move(exported);
}

} // namespace

const DType &DType::of(int32_t ours) { return *std::ranges::find(kDTypes, ours, &DType::ours); }

nb::handle loaded(const char *name) { return PyDict_GetItemString(PyImport_GetModuleDict(), name); }

bool isInstance(nb::handle object, const char *module, const char *type) {
  return loaded(module) && nb::isinstance(object, loaded(module).attr(type));
}

bool Placement::operator==(const Placement &other) const {
  const QuenchTensor &a = tensor, &b = other.tensor;
  int32_t rank = std::min(a.rank, QUENCH_MAX_RANK);
  return gpu == other.gpu && a.data == b.data && a.dtype == b.dtype && a.rank == b.rank &&
         std::equal(a.sizes, a.sizes + rank, b.sizes) &&
         std::equal(a.strides, a.strides + rank, b.strides);
}

Borrowed::Borrowed(nb::handle object, const TorchTensors *torch) {
  if (!torch || !torch->exchange || !borrowByExchange(*torch->exchange, object, *this))
    borrowByCapsule(object, torch, *this);
}

QuenchValue Borrowed::handTo(const QuenchApi &api, QuenchInstance *instance) {
  auto *context = new std::shared_ptr<void>(std::move(lease));
  auto done = [](void *held) { delete static_cast<std::shared_ptr<void> *>(held); };
  QuenchValue value;
  if (gpu < 0 ? api.make_tensor(instance, &tensor, done, context, &value)
              : api.make_device_tensor(instance, &tensor, gpu, done, context, &value))
    throw RunError(api.error(instance));
  return value;
}

Placement placementOf(nb::handle tensor, const TorchTensors &torch) {
  DLTensor theirs;
  if (torch.exchange && torch.exchange->dltensor_from_py_object_no_sync &&
      torch.exchange->dltensor_from_py_object_no_sync(tensor.ptr(), &theirs) == 0) {
    Placement placement;
    describe(theirs, tensor, placement);
    return placement;
  }
  PyErr_Clear();
  return Borrowed(tensor, &torch);
}

} // namespace quench::python
