// What the kernels that order keys have in common.
#pragma once

#include "lib/Runtime/Gpu/Kernels/Device.h"

namespace quench::kernels {

template <typename Key>
uint32_t digitOf(Key key, int shift) {
  return key >> shift & (kThreads - 1);
}

template <typename Key>
Key keyAt(const Order &job, int64_t row, int64_t place) {
  return at<Key>(job.keys.data + row * job.keys.strides[0] + place * job.keys.strides[1]);
}

inline void setPlace(const Order &job, int64_t row, int64_t rank, int64_t place) {
  if (rank < job.count)
    at<int64_t>(job.places.data + row * job.places.strides[0] + rank * job.places.strides[1]) =
        place;
}

} // namespace quench::kernels
