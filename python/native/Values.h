// Converts between Python's objects and a model's values. Tensors cross by DLPack, with no copy.
#pragma once

#include "python/native/TorchArguments.h"

#include <unordered_map>
#include <vector>

namespace quench::python {

/// The values of one call, which are released with it.
class Call {
public:
  Call(const Library &library, QuenchInstance *instance, TorchArguments &torchArguments)
      : library(library), instance(instance), torchArguments(torchArguments) {}
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();

  /// Before the model runs. It may write to an earlier call's argument, and then let go of it.
  void holdKeptArguments();

  /// Once the arguments are converted. Tells the model what autograd knows of torch's.
  void describeAutograd();

  /// After it has run. Gives each torch argument the sizes, strides, storage and gradient that it
  /// now has.
  void reportChanges();

  /// Whether the argument that is being converted may hold objects and enum members.
  bool takesObjects = false;
  /// Whether the value that is being converted was saved with the model.
  bool isSaved = false;

  QuenchValue fromPython(nb::handle object, int depth = 0);
  /// Tensors become what the arguments were. Without any, they are torch's if torch is loaded.
  nb::object toPython(QuenchValue value);

  /// Takes over what a function of the interface has given, or throws its error.
  QuenchValue hold(int status, const QuenchValue &value);

private:
  QuenchValue tensorFromPython(nb::handle object);
  nb::object tensorToPython(QuenchValue value);
  nb::object objectToPython(QuenchValue value);
  nb::object lend(QuenchValue value, const TorchTensors *torch);

  const Library &library;
  QuenchInstance *instance;
  TorchArguments &torchArguments;
  std::vector<QuenchValue> held;
  /// Each tensor argument, so that one which is returned comes back as the same object.
  /// The tensor arguments, both ways: an object that is passed twice, or returned, is one tensor.
  std::unordered_map<void *, nb::object> objects;
  std::unordered_map<PyObject *, QuenchValue> tensors;
  QuenchValue records{}; ///< For set_autograd.
  bool sawTorch = false;
  int32_t gpu = -1; ///< The one that arguments lie on, and then the results too.
};

} // namespace quench::python
