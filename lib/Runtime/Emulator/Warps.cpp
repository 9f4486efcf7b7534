// The instructions that a warp's lanes carry out together, as the PTX manual defines them.
#include "lib/Runtime/Emulator/Emulator.h"
#include "lib/Runtime/Halves.h"

namespace quench::runtime::emulator {
namespace {

float asFloat(uint32_t bits) { return __builtin_bit_cast(float, bits); }

/// mma.sync for a 16 by 8 tile. Each word holds `Packed` neighbours along the depth. A lane has
/// four words of the left operand, two of the right one and four sums, all placed by its number.
template <int Packed, typename Decode>
void multiply(const Words &mine, float *sums, Decode decode) {
  const Words *all = exchange(mine);
  uint32_t row = lane() / 4, column = lane() % 4 * 2;
  for (int half = 0; half < 2; ++half)
    for (int step = 0; step < 4; ++step)
      for (int part = 0; part < Packed; ++part)
        for (int sum = 0; sum < 4; ++sum)
          sums[sum] += decode(all[row * 4 + step][half * 2 + sum / 2] >> 16 * part) *
                       decode(all[(column + sum % 2) * 4 + step][4 + half] >> 16 * part);
}

} // namespace

extern "C" {

/// shfl.sync.bfly over a whole warp.
uint32_t quench_emulated_shuffle(uint32_t members, uint32_t value, uint32_t distance,
                                 uint32_t clamp) {
  if (members != UINT32_MAX || clamp != kLanes - 1)
    fault(cuda::IllegalInstruction);
  return exchange({value})[lane() ^ distance % kLanes][0];
}

/// vote.sync.ballot over a whole warp. Only the condition's lowest bit is defined.
uint32_t quench_emulated_ballot(uint32_t members, uint8_t condition) {
  if (members != UINT32_MAX)
    fault(cuda::IllegalInstruction);
  const Words *all = exchange({condition});
  uint32_t bits = 0;
  for (uint32_t i = 0; i < kLanes; ++i)
    bits |= (all[i][0] & 1) << i;
  return bits;
}

/// ldmatrix: each eight lanes give the rows of a matrix of 8 by 8 halves. Lane l gets, of each
/// matrix, two neighbours from l % 4 * 2 on in row l / 4, or in that column if it is transposed.
void quench_emulated_load_matrices(char *row, uint32_t count, uint32_t isTransposed,
                                   uint16_t (*pairs)[2]) {
  if (lane() < 8 * count)
    checkShared(row, 16, 16);
  Words mine;
  __builtin_memcpy(mine, static_cast<void *>(&row), sizeof row);
  const Words *all = exchange(mine);
  for (uint32_t matrix = 0; matrix < count; ++matrix)
    for (uint32_t i = 0; i < 2; ++i) {
      uint32_t line = lane() / 4, along = lane() % 4 * 2 + i;
      __builtin_memcpy(static_cast<void *>(&row), all[8 * matrix + (isTransposed ? along : line)],
                       sizeof row);
      pairs[matrix][i] = reinterpret_cast<uint16_t *>(row)[isTransposed ? line : along];
    }
}

void quench_emulated_mma_f16(const Words &words, float *sums) {
  multiply<2>(words, sums, [](uint32_t bits) { return static_cast<float>(halfToReal(bits)); });
}

void quench_emulated_mma_bf16(const Words &words, float *sums) {
  multiply<2>(words, sums, [](uint32_t bits) { return asFloat(bits << 16); });
}

void quench_emulated_mma_tf32(const Words &words, float *sums) {
  multiply<1>(words, sums, [](uint32_t bits) { return asFloat(bits >> 13 << 13); });
}

/// cvt.rna.tf32.f32: to the nearest, and from a tie away from zero.
uint32_t quench_emulated_to_tf32(float value) {
  constexpr uint32_t kQuietNan = 0x7fffe000;
  return value != value ? kQuietNan : (__builtin_bit_cast(uint32_t, value) + (1 << 12)) >> 13 << 13;
}
}

} // namespace quench::runtime::emulator
