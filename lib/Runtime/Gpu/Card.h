// What all instances on one GPU share: the driver, the context, the kernels and the weights.
#pragma once

#include "lib/Runtime/Core/Instance.h"
#include "lib/Runtime/Gpu/Driver.h"

namespace quench::runtime {

/// Filled in when the first card is opened.
extern cuda::Driver driver;

/// Fails the instance for any other result, unless it has failed already.
bool succeeded(Instance *instance, cuda::Result result, const char *doing);

/// A function that gives false or null has failed the instance.
class Card {
public:
  /// The first user opens the card, and the last to leave closes it.
  static Card *join(Instance *instance, int32_t ordinal);
  void leave();

  /// Needs the context. Loads the kernel if this is its first use.
  cuda::Handle functionNamed(Instance *instance, const char *name);

  cuda::Handle context;
  cuda::Pointer weights;
  bool hasWarpGroups;

private:
  bool open(Instance *instance, int32_t ordinal);
  void close();

  int64_t users;
  int device;
  struct Loaded {
    cuda::Handle module, function;
  } *loaded; ///< One for each image.
};

/// Makes a context current on this thread for a while. It also lets the thread allocate and wait
/// while a stream is being captured, which would otherwise spoil that capture.
class ContextUse {
public:
  void begin(cuda::Handle context);
  void end();
  bool isActive() const { return hasBegun; }

private:
  bool hasBegun = false, isPushed = false;
  int captureMode = 0;
};

/// Copies on a stream of its own, behind the event unless that is null, and waits for the copy.
cuda::Result uploadAside(cuda::Pointer to, const void *from, size_t bytes, cuda::Handle after);

} // namespace quench::runtime
