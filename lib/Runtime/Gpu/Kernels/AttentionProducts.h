// The two products of a warp's 16 queries with a tile in shared memory.
//
// Scores and sums lie in registers as mma.sync has them. Each `Sums` stands for 8 columns: a lane
// has two neighbours in row lane / 4, and then the same two in the row 8 below.
#pragma once

#include "lib/Runtime/Gpu/Kernels/Attention.h"

namespace quench::kernels {

using Sums = Vector<float, 4>;
using Tile = QUENCH_SHARED char *;

/// Instructions.ll defines these.
extern "C" {
Pack quench_load_matrices(Tile row);
Pack quench_load_transposed_matrices(Tile row);
Sums quench_mma_f16(Pack left, uint32_t upper, uint32_t lower, Sums sums);
Sums quench_mma_bf16(Pack left, uint32_t upper, uint32_t lower, Sums sums);
}

/// On tensor cores, for 16-bit floats.
template <typename T, int Width>
struct Products {
  static constexpr int kKeys = Attention::tileKeys(2), kPitch = Attention::pitch(2, Width);

  /// The feature of the first of this lane's two sums.
  static int featureOf(int group) { return 8 * group + lane() % 4 * 2; }

  static void score(Sums (&scores)[kKeys / 8], Tile queries, Tile keys) {
    queries += lane() % 16 * kPitch + lane() / 16 * 16;
    keys += (lane() % 8 + lane() / 16 * 8) * kPitch + lane() / 8 % 2 * 16;
#pragma unroll
    for (int feature = 0; feature < Width; feature += 16) {
      Pack left = quench_load_matrices(queries + 2 * feature);
#pragma unroll
      for (int key = 0; key < kKeys; key += 16)
        multiply(left, quench_load_matrices(keys + key * kPitch + 2 * feature), scores + key / 8);
    }
  }

  static void mix(Sums (&sums)[Width / 8], const Sums (&weights)[kKeys / 8], Tile values) {
    values += lane() % 16 * kPitch + lane() / 16 * 16;
#pragma unroll
    for (int key = 0; key < kKeys; key += 16) {
      Sums first = weights[key / 8], second = weights[key / 8 + 1];
      Pack left = {rounded(first.xy), rounded(first.zw), rounded(second.xy), rounded(second.zw)};
#pragma unroll
      for (int feature = 0; feature < Width; feature += 16)
        multiply(left, quench_load_transposed_matrices(values + key * kPitch + 2 * feature),
                 sums + feature / 8);
    }
  }

private:
  static uint32_t rounded(Vector<float, 2> pair) {
    return __builtin_bit_cast(uint32_t, __builtin_convertvector(pair, Vector<T, 2>));
  }

  /// 16 by 16 by 16.
  static void multiply(Pack left, Pack right, Sums *sums) {
    constexpr auto mma = __is_same(T, __bf16) ? quench_mma_bf16 : quench_mma_f16;
    sums[0] = mma(left, right.x, right.y, sums[0]);
    sums[1] = mma(left, right.z, right.w, sums[1]);
  }
};

/// With plain fused multiply-adds, which keep all of a float's digits.
template <int Width>
struct Products<float, Width> {
  static constexpr int kKeys = Attention::tileKeys(4), kPitch = Attention::pitch(4, Width);

  /// Two groups together give a lane four neighbours, which it loads at once.
  static int featureOf(int group) { return group / 2 * 16 + lane() % 4 * 4 + group % 2 * 2; }

  static void score(Sums (&scores)[kKeys / 8], Tile queries, Tile keys) {
    queries += lane() / 4 * kPitch;
    keys += lane() % 4 * 2 * kPitch;
#pragma unroll 2
    for (int byte = 0; byte < 4 * Width; byte += sizeof(Sums)) {
      Sums upper = at<Sums>(queries + byte), lower = at<Sums>(queries + 8 * kPitch + byte);
#pragma unroll
      for (int group = 0; group < kKeys / 8; ++group) {
        Tile pair = keys + 8 * group * kPitch + byte;
        Sums left = at<Sums>(pair), right = at<Sums>(pair + kPitch);
#pragma unroll
        for (int i = 0; i < 4; ++i)
          scores[group] =
              __builtin_elementwise_fma(Sums{upper[i], upper[i], lower[i], lower[i]},
                                        Sums{left[i], right[i], left[i], right[i]}, scores[group]);
      }
    }
  }

  static void mix(Sums (&sums)[Width / 8], const Sums (&weights)[kKeys / 8], Tile values) {
#pragma nounroll
    for (int holder = 0; holder < 4; ++holder)
#pragma unroll
      for (int group = 0; group < kKeys / 8; ++group) {
        Sums pair = across(weights[group], lane() % 4 ^ holder);
        Tile row = values + (8 * group + 2 * holder) * kPitch + lane() % 4 * sizeof(Sums);
        mixRow(sums, pair.xxzz, row);
        mixRow(sums, pair.yyww, row + kPitch);
      }
  }

private:
  static void mixRow(Sums (&sums)[Width / 8], Sums weights, Tile row) {
#pragma unroll
    for (int group = 0; group < Width / 8; group += 2) {
      Sums four = at<Sums>(row + group * 8 * sizeof(float));
      sums[group] = __builtin_elementwise_fma(weights, four.xyxy, sums[group]);
      sums[group + 1] = __builtin_elementwise_fma(weights, four.zwzw, sums[group + 1]);
    }
  }
};

} // namespace quench::kernels
