// The instructions that a warp's lanes carry out together, as the PTX manual defines them.
#include "lib/Runtime/Emulator/Emulator.h"
#include "lib/Runtime/Values/Halves.h"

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

/// One factor of wgmma, in rows of 128 bytes whose vectors are swizzled by the row's address.
float factorAt(uint64_t descriptor, bool isTransposed, bool isBFloat, uint32_t line, uint32_t k) {
  auto field = [&](int first) { return static_cast<uint32_t>(descriptor >> first & 0x3fff) * 16; };
  if (descriptor >> 62 != 1)
    fault(cuda::IllegalInstruction);
  uint32_t row = isTransposed ? k : line;
  uint32_t offset = sharedOffset(field(0)) + row / 8 * field(32) + row % 8 * 128 +
                    (isTransposed ? line / 64 * field(16) + line % 64 * 2 : k * 2);
  uint16_t bits = *reinterpret_cast<uint16_t *>(sharedAt(offset ^ (offset >> 7 & 7) << 4, 2));
  return isBFloat ? asFloat(bits << 16) : static_cast<float>(halfToReal(bits));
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

/// wgmma for 64 rows and a depth of 16. Each warp has its 16 rows as pieces of 8 columns.
void quench_emulated_wgmma(float *sums, uint32_t count, uint32_t isBFloat, uint64_t left,
                           uint64_t right, uint32_t transposesLeft, uint32_t transposesRight) {
  uint32_t row = thread() / kLanes % 4 * 16 + lane() / 4;
  for (uint32_t k = 0; k < 16; ++k) {
    float upper = factorAt(left, transposesLeft, isBFloat, row, k);
    float lower = factorAt(left, transposesLeft, isBFloat, row + 8, k);
    for (uint32_t sum = 0; sum < count; sum += sum % 2 ? 3 : 1) {
      float weight =
          factorAt(right, transposesRight, isBFloat, sum / 4 * 8 + lane() % 4 * 2 + sum % 2, k);
      sums[sum] += upper * weight;
      sums[sum + 2] += lower * weight;
    }
  }
}

/// cvt.rna.tf32.f32: to the nearest, and from a tie away from zero.
uint32_t quench_emulated_to_tf32(float value) {
  constexpr uint32_t kQuietNan = 0x7fffe000;
  return value != value ? kQuietNan : (__builtin_bit_cast(uint32_t, value) + (1 << 12)) >> 13 << 13;
}
}

} // namespace quench::runtime::emulator
