// The torch tensors that an instance has been given and still holds.
//
// LibTorch would hold the tensor itself, and a model only has the address of its elements. So this
// follows each one that the state keeps, tells torch of each write, and has a result that views one
// share its storage.
#pragma once

#include "python/native/Borrowing.h"

#include <unordered_map>
#include <vector>

namespace quench::python {

class TorchArguments {
public:
  TorchArguments(const QuenchApi &api, QuenchInstance *instance)
      : usesStorages(api.version >= 6 && api.uses_storages()), api(api), instance(instance) {}

  /// Gives the value, which the caller must release. `tensor` is `given`, or a copy of it with a
  /// lazy negation or conjugation carried out.
  QuenchValue add(nb::handle given, nb::handle tensor, Borrowed &borrowed);

  /// Before the state is used: brings it up to date with what has been done to the tensors since.
  void follow();
  /// The values that `reportWrites` will ask about, which must be held until then.
  std::vector<QuenchValue> values() const;
  void reportWrites();
  /// For an argument that the model has made another view. Gives the caller's tensor, if it is
  /// torch's, and from then on follows only its storage.
  nb::object letGoOf(QuenchValue value);
  /// After values have been released: forgets what the instance has let go of.
  void settle() noexcept;

  bool isViewedBy(QuenchValue result) const { return baseOf(result); }
  /// The result as a view of its argument, or null if it is none that torch can make on this GPU.
  nb::object viewFor(QuenchValue result, int32_t gpu) const;

  const bool usesStorages;

private:
  struct Argument {
    QuenchValue value;
    Placement placement;
    std::weak_ptr<void> lease;
    nb::object tensor;
    nb::object lazy; ///< During its call, the one that `tensor` is a copy of.
    /// Once the state keeps it. This stays on the storage, with the sizes and strides that the
    /// model knows, whatever is done to `tensor`.
    nb::object alias;
  };

  const Argument *baseOf(QuenchValue result) const;
  void follow(void *key);
  void substitute(decltype(QuenchApi::move_tensor) how, QuenchValue from, nb::handle tensor);

  const QuenchApi &api;
  QuenchInstance *instance;
  std::unordered_map<void *, Argument> arguments; ///< By their values' references.
};

} // namespace quench::python
