// What a GPU's threads can do together, under plain names.
#pragma once

#include "lib/Runtime/Gpu/Kernels/Jobs.h"

#define QUENCH_KERNEL extern "C" __attribute__((device_kernel, flatten)) void
/// The emulator tells the memories apart by the pointers' types.
#define QUENCH_SHARED __attribute__((address_space(3)))

extern "C" {
alignas(16) extern QUENCH_SHARED char quench_shared[];
}

namespace quench::kernels {

template <typename T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));

inline int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
inline int lane() { return thread() % kLanes; }
inline int warp() { return thread() / kLanes; }
inline uint32_t block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
inline void barrier() { __syncthreads(); }

template <typename T>
T &at(char *address) {
  return *reinterpret_cast<T *>(address);
}
template <typename T>
QUENCH_SHARED T &at(QUENCH_SHARED char *address) {
  return *reinterpret_cast<QUENCH_SHARED T *>(address);
}

/// The block's shared memory, as a struct of arrays.
template <typename Layout, int Bytes>
QUENCH_SHARED Layout &sharedAs() {
  static_assert(sizeof(Layout) <= Bytes);
  return at<Layout>(quench_shared);
}

/// Gives the earlier value, and orders no other access.
template <typename Pointer>
uint32_t atomicAdd(Pointer counter, uint32_t amount) {
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

template <typename T>
using WordsOf = Vector<uint32_t, sizeof(T) / 4>;

/// The value of the lane whose number differs from this one's by these bits.
template <typename T>
T across(T value, int bits) {
  auto words = __builtin_bit_cast(WordsOf<T>, value);
#pragma unroll
  for (unsigned i = 0; i < sizeof(T) / 4; ++i)
    words[i] = __nvvm_shfl_sync_bfly_i32(UINT32_MAX, words[i], bits, kLanes - 1);
  return __builtin_bit_cast(T, words);
}

/// A bit for each lane at which the condition holds.
inline uint32_t ballot(bool condition) { return __nvvm_vote_ballot_sync(UINT32_MAX, condition); }

template <typename T>
struct Prefix {
  T before, total;
};

/// Joins the values within each `width` neighbouring threads, a power of two, in a fixed order. The
/// whole block must call it. The room has a value for each warp, and is free again afterwards.
template <typename Operation, typename T>
Prefix<T> prefixOf(T own, int width, QUENCH_SHARED T *room) {
  T before = Operation::identity(), total = own;
  for (int bit = 1; bit < min(width, kLanes); bit *= 2) {
    T other = across(total, bit);
    bool isLater = lane() & bit;
    before = isLater ? Operation::join(other, before) : before;
    total = Operation::join(isLater ? other : total, isLater ? total : other);
  }
  if (width <= kLanes)
    return {before, total};
  if (lane() == 0)
    room[warp()] = total;
  barrier();
  int first = (thread() & -width) / kLanes;
  T earlier = total = Operation::identity();
#pragma nounroll
  for (int each = first; each < first + width / kLanes; ++each) {
    earlier = each == warp() ? total : earlier;
    total = Operation::join(total, room[each]);
  }
  barrier();
  return {Operation::join(earlier, before), total};
}

/// The sum of the values of the block's earlier threads.
inline uint32_t sumBefore(uint32_t own, QUENCH_SHARED uint32_t *room) {
  struct Count {
    static uint32_t identity() { return 0; }
    static uint32_t join(uint32_t a, uint32_t b) { return a + b; }
  };
  return prefixOf<Count>(own, kThreads, room).before;
}

} // namespace quench::kernels
