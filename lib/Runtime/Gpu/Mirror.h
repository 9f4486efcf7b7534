// One stretch of memory as the host and the GPU each hold it, and which of the two is up to date.
#pragma once

#include "lib/Runtime/Gpu/Gpu.h"

namespace quench::runtime {

/// A function that gives false or null has failed the instance.
struct Mirror {
  /// That of the tensor's owner, or of the group that it is in. A weight has none.
  static Mirror *of(Instance *instance, Tensor *tensor);
  /// Of memory whose contents do not matter yet.
  static Mirror *make(Instance *instance, char *base, size_t bytes, size_t elementBytes);
  void destroy(Instance *instance);

  bool isOnHost(const Gpu *gpu) const {
    return shared == Side::Device ? hostEpoch == gpu->epoch : current != Side::Device;
  }
  /// Unless it `waits`, Gpu::finishDownloads must follow.
  bool toHost(Instance *instance, bool waits = true);
  bool toDevice(Instance *instance, bool writes);
  /// A graph that is being captured may read and write the GPU's side whenever it is replayed.
  bool shareWithCapture(Instance *instance);

  char *base; ///< The `data` of its tensors counts from here.
  size_t bytes;
  size_t elementBytes;
  size_t skew;          ///< How far into its block the GPU's side starts.
  char *host = nullptr; ///< `base`, unless that is an address on the GPU.
  cuda::Pointer device = 0;
  Block *block = nullptr;       ///< Null if the GPU's side is the caller's, or not needed yet.
  Side current = Side::Neither; ///< The side that alone is up to date.
  Side shared = Side::Neither;  ///< The side that the caller can reach.
  bool isGuest = false;
  /// A large tensor's `base` is a mapping of its own, which takes no memory until it is committed.
  bool ownsPages = false, isCommitted = true;
  /// The caller's tensors on the GPU may overlap unseen, so their copies all age together.
  int64_t hostEpoch = 0;
  int32_t singles = 0;     ///< Elements that the host has fetched or sent one at a time.
  Mirror *group = nullptr; ///< Stands in during a call in which this overlaps another.
  /// While the GPU writes to memory that the caller shares: what that held before, and then as much
  /// room. Only what differs from it is copied back, as others may write to the rest meanwhile.
  char *baseline = nullptr;

private:
  bool allocateBlock(Gpu *gpu);
  bool prepareHost(Instance *instance);
  bool takeBaseline(Instance *instance);
  bool mergeWrites(Instance *instance);
};

/// The GPU's address of the tensor's first element, or zero after a failure.
cuda::Pointer onDevice(Instance *instance, Tensor *tensor, bool writes);
/// The host's, or null if that side would have to be fetched.
const char *upToDateOnHost(Instance *instance, Tensor *tensor);

} // namespace quench::runtime
