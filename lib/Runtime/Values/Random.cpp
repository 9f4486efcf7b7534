// An instance's random bits: keys, which the operator library expands into whole tensors, and
// LibTorch's serial stream, for a model that calls manual_seed or has a generator.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// SplitMix64.
static uint64_t nextKey(Instance *instance) {
  uint64_t bits = instance->randomState += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static Twister &streamOf(Instance *instance) {
  return instance->usesGenerator ? instance->generator : instance->twister;
}

/// Takes a new tensor that the host has written.
static Value finished(Instance *instance, Tensor *tensor) {
  device::filled(instance, tensor);
  if (!instance->failed)
    return of(tensor);
  release(instance, tensor);
  return kNone;
}

/// A word of 32 or 64 bits. Until the stream is seeded, keys stand in for it.
static int64_t nextWord(Instance *instance, bool isWide) {
  Twister &twister = streamOf(instance);
  if (!twister.isSeeded())
    return static_cast<int64_t>(nextKey(instance) >> (isWide ? 0 : 32));
  uint64_t word = twister.next();
  return static_cast<int64_t>(isWide ? word << 32 | twister.next() : word);
}

QUENCH_SERVICE(random_key) { return ofInt(static_cast<int64_t>(nextKey(instance))); }

QUENCH_SERVICE(seed) {
  streamOf(instance).seed(args[0].as.integer);
  return kNone;
}

QUENCH_SERVICE(stream_word) { return ofInt(nextWord(instance, /*isWide=*/true)); }

/// Takes a count, and whether each word has 64 bits.
QUENCH_SERVICE(stream_words) {
  Dimension all{args[0].as.integer, 1};
  instance->watch.count(all.size);
  Tensor *words = instance->failIfCancelled()
                      ? nullptr
                      : newTensor(instance, tensorDetail(QUENCH_I64, 1), &all);
  if (!words)
    return kNone;
  for (int64_t i = 0; i < all.size; ++i)
    reinterpret_cast<int64_t *>(words->data)[i] = nextWord(instance, args[1].as.integer != 0);
  return finished(instance, words);
}

/// Takes a generator's contiguous state, or None before a seed.
QUENCH_SERVICE(enter_stream) {
  const char *state = isObject(args[0]) ? device::readable(instance, asTensor(args[0])) : nullptr;
  if (state)
    __builtin_memcpy(&instance->generator, state, sizeof(Twister));
  instance->usesGenerator = !instance->failed;
  return kNone;
}

QUENCH_SERVICE(leave_stream) {
  instance->usesGenerator = false;
  Dimension all{kTwisterElements, 1};
  Tensor *state = newTensor(instance, tensorDetail(QUENCH_I64, 1), &all);
  if (!state)
    return kNone;
  __builtin_memcpy(state->data, &instance->generator, sizeof(Twister));
  return finished(instance, state);
}

/// An unseeded stream keeps none, as the children of a fork would share it.
QUENCH_SERVICE(exchange_spare_normal) {
  Twister &twister = streamOf(instance);
  double spare = twister.spareNormal;
  if (twister.isSeeded())
    twister.spareNormal = args[0].as.real;
  return ofReal(spare);
}

} // namespace quench::runtime
