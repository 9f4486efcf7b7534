#include "python/native/TorchArguments.h"

#include <string>

namespace quench::python {

static int64_t widthOf(const QuenchTensor &tensor) { return DType::of(tensor.dtype).bits / 8; }

/// The bytes from the first element to the end of the last. No stride is negative.
static int64_t spanOf(const QuenchTensor &tensor) {
  int64_t last = 0;
  for (int32_t d = 0; d < tensor.rank; ++d) {
    if (tensor.sizes[d] == 0)
      return 0;
    last += (tensor.sizes[d] - 1) * tensor.strides[d];
  }
  return (last + 1) * widthOf(tensor);
}

static int64_t offsetInStorage(nb::handle tensor, const QuenchTensor &description) {
  return nb::cast<int64_t>(tensor.attr("storage_offset")()) * widthOf(description);
}

/// A tensor that grows leaves its storage, so nothing else may be there.
static bool mayGrow(nb::handle tensor, const QuenchTensor &description) {
  constexpr int64_t kTensorAndStorageObject = 2;
  nb::object storage = tensor.attr("untyped_storage")();
  nb::object users = loaded("torch").attr("_C").attr("_storage_Use_Count")(storage.attr("_cdata"));
  int64_t span = spanOf(description);
  return nb::cast<int64_t>(users) <= kTensorAndStorageObject &&
         offsetInStorage(tensor, description) == 0 &&
         (span == 0 || span == nb::cast<int64_t>(storage.attr("nbytes")()));
}

QuenchValue TorchArguments::add(nb::handle given, nb::handle tensor, Borrowed &borrowed) {
  std::weak_ptr<void> lease = borrowed.lease;
  QuenchValue value = borrowed.handTo(api, instance);
  if (usesStorages)
    api.set_storage(value, offsetInStorage(tensor, borrowed.tensor),
                    mayGrow(tensor, borrowed.tensor));
  arguments.insert_or_assign(value.as.reference,
                             Argument{value, borrowed, std::move(lease), nb::borrow(tensor),
                                      given.is(tensor) ? nb::object() : nb::borrow(given)});
  return value;
}

void TorchArguments::substitute(decltype(QuenchApi::move_tensor) how, QuenchValue from,
                                nb::handle tensor) {
  Borrowed borrowed(tensor, TorchTensors::loaded());
  if (int64_t span = spanOf(borrowed.tensor);
      span > 0 && offsetInStorage(tensor, borrowed.tensor) + span >
                      nb::cast<int64_t>(tensor.attr("untyped_storage")().attr("nbytes")()))
    throw RunError("its storage has become too small for it");
  nb::object alias = tensor.attr("detach")();
  QuenchValue to = add(tensor, tensor, borrowed);
  arguments.at(to.as.reference).alias = alias;
  int status = how(instance, from, to);
  api.release(instance, to);
  if (status != 0)
    throw RunError(api.error(instance));
}

/// `share_memory_` moves the storage, and so the alias too. `set_` and `t_` change the tensor
/// alone, and not the views that the model has taken of it. `resize_` may do both.
void TorchArguments::follow(void *key) {
  if (api.version < 5)
    throw RunError("the model is too old to follow it, so compile that again");
  const TorchTensors &torch = *TorchTensors::loaded();
  Argument &old = arguments.at(key);
  Placement underViews = placementOf(old.alias, torch);
  if (placementOf(old.tensor, torch) != underViews) {
    substitute(api.replace_tensor, old.value, old.tensor);
    old.tensor = old.alias;
  }
  if (!old.lease.expired() && underViews != old.placement) {
    substitute(api.move_tensor, old.value, old.tensor);
    arguments.erase(key);
  }
}

void TorchArguments::follow() {
  const TorchTensors *torch = TorchTensors::loaded();
  try {
    std::vector<void *> changed;
    for (auto &[key, argument] : arguments)
      if (!argument.lease.expired() &&
          (placementOf(argument.tensor, *torch) != argument.placement ||
           placementOf(argument.alias, *torch) != argument.placement))
        changed.push_back(key);
    for (void *key : changed)
      follow(key);
  } catch (const RunError &error) {
    throw RunError(std::string("a tensor that the model has kept from an earlier call has been "
                               "changed in place: ") +
                   error.what() + "; reset or load the state, and pass the model a clone");
  }
}

std::vector<QuenchValue> TorchArguments::values() const {
  std::vector<QuenchValue> all;
  for (const auto &[key, argument] : arguments)
    if (!argument.lease.expired())
      all.push_back(argument.value);
  return all;
}

void TorchArguments::reportWrites() {
  for (auto &[key, argument] : arguments) {
    if (api.version < 5 || argument.lease.expired() || !api.was_written(argument.value))
      continue;
    if (argument.lazy)
      argument.lazy.attr("detach")().attr("copy_")(argument.tensor);
    else
      TorchTensors::loaded()->countWrite(argument.tensor);
  }
}

nb::object TorchArguments::letGoOf(QuenchValue value) {
  auto found = arguments.find(value.as.reference);
  if (found == arguments.end() || found->second.lease.expired())
    return {};
  Argument &argument = found->second;
  if (argument.lazy)
    throw RunError("the model changes the sizes or strides of a lazily conjugated or negated "
                   "argument; resolve that first");
  argument.alias = argument.tensor.attr("detach")();
  return std::exchange(argument.tensor, argument.alias);
}

void TorchArguments::settle() noexcept {
  std::erase_if(arguments, [](const auto &entry) { return entry.second.lease.expired(); });
  for (auto &[key, argument] : arguments) {
    argument.lazy.reset();
    try {
      if (!argument.alias)
        argument.alias = argument.tensor.attr("detach")();
    } catch (nb::python_error &error) {
      argument.alias = argument.tensor;
      error.discard_as_unraisable(argument.tensor);
    }
  }
}

const TorchArguments::Argument *TorchArguments::baseOf(QuenchValue result) const {
  if (api.version < 5 || arguments.empty())
    return nullptr;
  auto found = arguments.find(api.base(result).as.reference);
  return found == arguments.end() || found->second.lease.expired() ? nullptr : &found->second;
}

nb::object TorchArguments::viewFor(QuenchValue result, int32_t gpu) const {
  const Argument *argument = baseOf(result);
  if (!argument || argument->placement.gpu != gpu)
    return {};
  if (result.as.reference == argument->value.as.reference)
    return argument->tensor;
  QuenchTensor view, base;
  api.tensor(result, &view);
  api.tensor(argument->value, &base);
  nb::list sizes, strides;
  for (int32_t d = 0; d < view.rank; ++d) {
    if (view.strides[d] < 0)
      return {};
    sizes.append(view.sizes[d]);
    strides.append(view.strides[d]);
  }
  int64_t span = spanOf(view),
          offset = offsetInStorage(argument->tensor, base) +
                   (static_cast<char *>(view.data) - static_cast<char *>(base.data));
  if (span == 0 || offset % widthOf(view) != 0)
    return {};
  nb::object whole = argument->tensor.attr("detach")();
  if (view.dtype != base.dtype) {
    int64_t count = (offset + span + widthOf(base) - 1) / widthOf(base);
    whole = whole.attr("as_strided")(nb::make_tuple(count), nb::make_tuple(1), 0)
                .attr("view")(loaded("torch").attr(DType::of(view.dtype).torchName));
  }
  return whole.attr("as_strided")(sizes, strides, offset / widthOf(view));
}

} // namespace quench::python
