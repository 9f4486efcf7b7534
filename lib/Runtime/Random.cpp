// An instance's stream of random keys. The operator library expands one key into a whole tensor.
#include "lib/Runtime/Instance.h"

namespace quench::runtime {

/// SplitMix64.
QUENCH_SERVICE(random_key) {
  uint64_t bits = instance->randomState += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return {QUENCH_INT, 0, {static_cast<int64_t>(bits ^ bits >> 31)}};
}

QUENCH_SERVICE(seed) {
  instance->randomState = args[0].as.integer;
  return kNone;
}

} // namespace quench::runtime
