#include "python/native/Values.h"

#include <algorithm>
#include <string>

namespace quench::python {
namespace {

/// A result's elements. It keeps the library loaded, since that holds the code which frees them.
struct Lent {
  explicit Lent(Library library) : library(std::move(library)) {}
  Lent(const Lent &) = delete;
  Lent &operator=(const Lent &) = delete;
  ~Lent() {
    if (loan)
      library->end_loan(loan);
  }

  Library library;
  QuenchLoan *loan = nullptr;
  QuenchTensor tensor{};
  DLManagedTensorVersioned managed{};
};

nb::object giveByExchange(const DLPackExchangeAPI &exchange, std::unique_ptr<Lent> lent,
                          nb::dlpack::dtype dtype, DLDevice device) {
  QuenchTensor &tensor = lent->tensor;
  DLManagedTensorVersioned &managed = lent->managed;
  managed = {{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
             lent.release(),
             [](DLManagedTensorVersioned *self) { delete static_cast<Lent *>(self->manager_ctx); },
             0,
             {tensor.data,
              device,
              tensor.rank,
              {dtype.code, dtype.bits, dtype.lanes},
              tensor.sizes,
              tensor.strides}};
  void *object = nullptr;
  if (exchange.managed_tensor_to_py_object_no_sync(&managed, &object) != 0)
    throw nb::python_error();
  return nb::steal(static_cast<PyObject *>(object));
}

/// A torch tensor if `torch` is not null, and else NumPy's or CuPy's array.
nb::object give(const TorchTensors *torch, std::unique_ptr<Lent> lent, DLDevice device) {
  QuenchTensor &tensor = lent->tensor;
  nb::dlpack::dtype dtype = DType::of(tensor.dtype).theirs();
  if (torch && torch->exchange)
    return giveByExchange(*torch->exchange, std::move(lent), dtype, device);

  nb::capsule owner(lent.release(), [](void *held) noexcept { delete static_cast<Lent *>(held); });
  size_t sizes[QUENCH_MAX_RANK];
  std::copy_n(tensor.sizes, tensor.rank, sizes);
  nb::ndarray<> array(tensor.data, tensor.rank, sizes, owner, tensor.strides, dtype,
                      device.device_type, device.device_id);
  if (torch)
    return loaded("torch").attr("_C").attr("_from_dlpack")(
        nb::cast(array, nb::rv_policy::reference));
  if (device.device_type == kDLCUDA)
    return loaded("cupy") ? nb::cast(nb::ndarray<nb::cupy>(array), nb::rv_policy::reference)
                          : nb::cast(array, nb::rv_policy::reference);
  if (tensor.dtype == QUENCH_BF16)
    throw RunError(
        "the result holds a bf16 tensor, and NumPy has no such dtype; pass torch tensors");
  return nb::cast(nb::ndarray<nb::numpy>(array), nb::rv_policy::reference);
}

/// DLPack allows a negative stride, but torch aborts on one. Gives the dimensions that it reverses.
nb::list turnForwards(QuenchTensor &tensor) {
  nb::list reversed;
  int64_t width = DType::of(tensor.dtype).bits / 8;
  for (int32_t d = 0; d < tensor.rank; ++d)
    if (int64_t &stride = tensor.strides[d]; stride < 0) {
      int64_t last = std::max<int64_t>(tensor.sizes[d] - 1, 0);
      tensor.data = static_cast<char *>(tensor.data) + last * stride * width;
      stride = -stride;
      reversed.append(d);
    }
  return reversed;
}

/// A storage from torch's own allocator.
void *allocateStorage(void *gpu, size_t bytes, void **address) {
  try {
    nb::handle torch = loaded("torch");
    nb::object device = torch.attr("device")("cuda", *static_cast<int32_t *>(gpu));
    nb::object storage = torch.attr("UntypedStorage")(bytes, nb::arg("device") = device);
    *address = reinterpret_cast<void *>(nb::cast<uintptr_t>(storage.attr("data_ptr")()));
    return storage.release().ptr();
  } catch (const nb::python_error &) {
    return nullptr;
  }
}

void releaseStorage(void *storage) {
  if (!nb::is_alive())
    return;
  nb::gil_scoped_acquire gil;
  nb::handle(static_cast<PyObject *>(storage)).dec_ref();
}

/// Gives nothing if torch cannot describe the tensor as a view of the storage.
nb::object viewOfStorage(nb::handle storage, const QuenchTensor &tensor) {
  const DType &dtype = DType::of(tensor.dtype);
  auto offset =
      reinterpret_cast<intptr_t>(tensor.data) - nb::cast<intptr_t>(storage.attr("data_ptr")());
  nb::list sizes, strides;
  for (int32_t d = 0; d < tensor.rank; ++d) {
    if (tensor.strides[d] < 0 || tensor.sizes[d] == 0)
      return {};
    sizes.append(tensor.sizes[d]);
    strides.append(tensor.strides[d]);
  }
  if (offset % (dtype.bits / 8) != 0)
    return {};
  nb::handle torch = loaded("torch");
  return torch
      .attr("empty")(0, nb::arg("dtype") = torch.attr(dtype.torchName),
                     nb::arg("device") = storage.attr("device"))
      .attr("set_")(storage, offset / (dtype.bits / 8), sizes, strides);
}

QuenchValue deviceFromPython(nb::handle device) {
  if (std::string name = nb::str(device).c_str(); name != "cpu")
    throw RunError(R"(the only device is "cpu", and not ")" + name + '"');
  return {QUENCH_DEVICE};
}

nb::object fromObjects(const char *function) {
  return nb::module_::import_("quench._objects").attr(function);
}

} // namespace

Call::~Call() {
  for (QuenchValue value : held)
    library->release(instance, value);
  torchArguments.settle();
}

void Call::holdKeptArguments() {
  torchArguments.follow();
  QuenchValue list;
  if (std::vector<QuenchValue> kept = torchArguments.values(); !kept.empty())
    hold(library->make_container(instance, QUENCH_LIST, kept.data(), std::ssize(kept), &list),
         list);
}

void Call::describeAutograd() {
  if (!sawTorch || library->version < 6 || !library->uses_autograd())
    return;
  nb::list given;
  for (const auto &[handle, object] : objects)
    given.append(object);
  takesObjects = false;
  records = fromPython(nb::module_::import_("quench._autograd").attr("records_of")(given));
  hold(library->set_autograd(instance, records), {});
}

void Call::reportChanges() {
  if (records.kind != QUENCH_NONE)
    nb::module_::import_("quench._autograd").attr("apply")(toPython(records));
  if (!torchArguments.usesStorages)
    return;
  QuenchValue changes = held.emplace_back(library->take_changes(instance));
  int64_t count = 0;
  const QuenchValue *items =
      changes.kind == QUENCH_NONE ? nullptr : library->items(changes, &count);
  // One argument may have become a view of another, so all views are made first.
  std::vector<std::pair<nb::object, nb::object>> views;
  for (int64_t i = 0; i < count; i += 2)
    if (nb::object tensor = torchArguments.letGoOf(items[i])) {
      sawTorch = true;
      views.emplace_back(tensor, tensorToPython(items[i + 1]));
      objects[items[i + 1].as.reference] = tensor;
    }
  for (auto &[tensor, view] : views)
    tensor.attr("set_")(view);
}

QuenchValue Call::hold(int status, const QuenchValue &value) {
  if (status != 0)
    throw RunError(library->error(instance));
  return held.emplace_back(value);
}

QuenchValue Call::tensorFromPython(nb::handle object) {
  if (auto earlier = tensors.find(object.ptr()); earlier != tensors.end())
    return earlier->second;
  const TorchTensors *torch = TorchTensors::loaded();
  bool isTorch = torch && torch->isTensor(object);
  sawTorch |= isTorch;
  nb::object plain = isTorch ? torch->resolved(object) : nb::borrow(object);
  Borrowed borrowed(plain, isTorch ? torch : nullptr);
  if (borrowed.gpu >= 0) {
    // Others export for the null stream, as DLPack has it when no stream is named.
    if (isTorch || gpu < 0)
      library->set_stream(instance, isTorch ? torch->currentStream(borrowed.gpu) : nullptr);
    gpu = borrowed.gpu;
  }
  QuenchValue value = held.emplace_back(isTorch ? torchArguments.add(object, plain, borrowed)
                                                : borrowed.handTo(*library, instance));
  if (objects.emplace(value.as.reference, nb::borrow(object)).second)
    tensors.emplace(object.ptr(), value);
  return value;
}

QuenchValue Call::fromPython(nb::handle object, int depth) {
  constexpr int kDeepest = 64;
  if (depth > kDeepest)
    throw RunError("it is nested too deeply, or contains itself");
  PyObject *raw = object.ptr();
  QuenchValue value{};
  if (object.is_none())
    return value;
  if (const TorchTensors *torch = TorchTensors::loaded(); torch && torch->isTensor(object))
    return tensorFromPython(object);
  if (nb::object fields = takesObjects ? fromObjects("fields_of")(object) : nb::none();
      !fields.is_none())
    return fromPython(fields, depth + 1);
  if (PyBool_Check(raw))
    return {QUENCH_BOOL, 0, {raw == Py_True}};
  if (PyFloat_Check(raw))
    return {QUENCH_FLOAT, 0, {.real = PyFloat_AsDouble(raw)}};
  if (PyLong_Check(raw)) {
    if (!nb::try_cast(object, value.as.integer))
      throw RunError("the integer does not fit in 64 bits");
    return {QUENCH_INT, 0, value.as};
  }
  if (PyComplex_Check(raw)) {
    QuenchValue parts[] = {fromPython(object.attr("real")), fromPython(object.attr("imag"))};
    return hold(library->make_container(instance, QUENCH_COMPLEX, parts, 2, &value), value);
  }
  if (PyUnicode_Check(raw)) {
    auto bytes = nb::bytes(object.attr("encode")());
    return hold(
        library->make_string(instance, bytes.c_str(), static_cast<int64_t>(bytes.size()), &value),
        value);
  }
  bool isDict = PyDict_Check(raw);
  if (!isDict && !PyList_Check(raw) && !PyTuple_Check(raw)) {
    if (isInstance(object, "torch", "device"))
      return deviceFromPython(object);
    return isInstance(object, "numpy", "generic") ? fromPython(object.attr("item")(), depth + 1)
                                                  : tensorFromPython(object);
  }

  std::vector<QuenchValue> items;
  for (nb::handle item : object) {
    items.push_back(fromPython(item, depth + 1));
    if (isDict)
      items.push_back(fromPython(object[item], depth + 1));
  }
  QuenchKind kind = isDict ? QUENCH_DICT : PyList_Check(raw) ? QUENCH_LIST : QUENCH_TUPLE;
  return hold(library->make_container(instance, kind, items.data(), std::ssize(items), &value),
              value);
}

nb::object Call::tensorToPython(QuenchValue value) {
  if (auto argument = objects.find(value.as.reference); argument != objects.end())
    return argument->second;
  const TorchTensors *torch = sawTorch || tensors.empty() ? TorchTensors::loaded() : nullptr;
  if (nb::object view = torch ? torchArguments.viewFor(value, gpu) : nb::object())
    return view;
  nb::object result = lend(value, torch);
  // Only a tensor on the same storage would follow that when it moves.
  bool mayDangle = gpu < 0 && torchArguments.isViewedBy(value);
  return mayDangle ? result.attr(torch ? "clone" : "copy")() : result;
}

nb::object Call::lend(QuenchValue value, const TorchTensors *torch) {
  // Only in its own memory can torch follow `record_stream`, and the pool of a captured graph.
  void *storage = nullptr;
  if (QuenchDeviceAllocator allocator{allocateStorage, releaseStorage, &gpu};
      torch && gpu >= 0 && library->version >= 7 &&
      library->move_to_allocator(instance, value, &allocator, &storage) != 0)
    throw RunError(library->error(instance));
  auto lent = std::make_unique<Lent>(library);
  QuenchTensor &tensor = lent->tensor;
  DLDevice device{gpu < 0 ? kDLCPU : kDLCUDA, std::max(gpu, 0)};
  if (lent->loan = (gpu < 0 ? library->lend : library->lend_device)(instance, value, &tensor);
      !lent->loan)
    throw RunError(library->error(instance));
  if (QuenchTensor own;
      isSaved && gpu < 0 && (library->tensor(value, &own), own.data != tensor.data))
    return fromObjects("read_only")(give(torch, std::move(lent), device));
  if (!torch)
    return give(nullptr, std::move(lent), device);
  if (nb::object view =
          storage ? viewOfStorage(static_cast<PyObject *>(storage), tensor) : nb::object())
    return view;
  nb::list reversed = turnForwards(tensor);
  nb::object result = give(torch, std::move(lent), device);
  return reversed.size() ? result.attr("flip")(reversed) : result;
}

nb::object Call::objectToPython(QuenchValue value) {
  if (library->version < 6)
    throw RunError("the model is too old to return an object or an enum; compile it again");
  QuenchValue fields;
  hold(library->fields(instance, value, &fields), fields);
  bool wasSaved = std::exchange(isSaved, isSaved || value.kind == QUENCH_MODULE);
  nb::object object = fromObjects("from_fields")(toPython(fields));
  isSaved = wasSaved;
  return object;
}

nb::object Call::toPython(QuenchValue value) {
  int64_t count = 0;
  switch (value.kind) {
  case QUENCH_NONE:
    return nb::none();
  case QUENCH_BOOL:
    return nb::bool_(value.as.integer != 0);
  case QUENCH_INT:
    return nb::int_(value.as.integer);
  case QUENCH_FLOAT:
    return nb::float_(value.as.real);
  case QUENCH_DEVICE:
    if (value.detail != 0)
      throw RunError("the result holds a device other than the CPU");
    return loaded("torch") ? loaded("torch").attr("device")("cpu") : nb::str("cpu");
  case QUENCH_TENSOR:
    return tensorToPython(value);
  case QUENCH_STRING: {
    const char *bytes = library->string(value, &count);
    return nb::bytes(bytes, count).attr("decode")();
  }
  case QUENCH_COMPLEX:
  case QUENCH_LIST:
  case QUENCH_TUPLE:
  case QUENCH_DICT:
    break;
  default:
    return objectToPython(value);
  }
  const QuenchValue *items = library->items(value, &count);
  if (value.kind == QUENCH_COMPLEX)
    return nb::steal(PyComplex_FromDoubles(items[0].as.real, items[1].as.real));
  if (value.kind == QUENCH_DICT) {
    nb::dict dictionary;
    for (int64_t i = 0; i < count; i += 2)
      dictionary[toPython(items[i])] = toPython(items[i + 1]);
    return dictionary;
  }
  nb::list list;
  for (int64_t i = 0; i < count; ++i)
    list.append(toPython(items[i]));
  return value.kind == QUENCH_TUPLE ? nb::tuple(list) : nb::object(list);
}

} // namespace quench::python
