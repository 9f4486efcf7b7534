// The arguments of the kernels in this folder, which the services of lib/Runtime/Gpu fill in.
#pragma once

#include <stdint.h>

namespace quench::kernels {

constexpr int kLanes = 32;
/// A block has this many threads, unless its job says otherwise.
constexpr int kThreads = 256;
/// A key's digit has a value for each thread.
constexpr int kDigitBits = __builtin_ctz(kThreads);

template <typename T>
T min(T a, T b) {
  return b < a ? b : a;
}

/// A tensor on the GPU. The strides count bytes.
template <int Rank>
struct Strided {
  char *data;
  int64_t strides[Rank];
};

/// Asks for the first `count` places of each row's stable order. The keys are unsigned, and have
/// at most `bits` bits.
struct Order {
  Strided<2> keys, places;
  int64_t rows, length, count, bits;
};

/// Keys in dense rows, each with the place that it has come from.
struct Items {
  char *keys;
  uint32_t *origins;
};

/// Each tile of a row keeps its `count` least keys. A row of one tile gives its places instead.
struct Selection : Order {
  static constexpr int kTile = 4096, kMaxCount = 512, kSharedBytes = 8 << 10;

  const uint32_t *origins; ///< Null while the keys are in their first places.
  Items kept;
  int64_t keptLength;
  uint32_t tiles;
};

/// The passes over the digits from `firstShift` to `endShift`, with a block for each segment of a
/// row. Several segments take one pass at a time, after their digits have been counted.
struct Sort : Order {
  static constexpr int kTile = 2048, kSharedBytes = 35 << 10;

  Items even, odd; ///< What the passes write in turn.
  uint32_t *counts;
  uint32_t segments, segmentLength;
  int32_t firstShift, endShift;
};

/// Along the middle dimension. A block takes 2^lineBits lines, and shares its threads among them.
struct Scan {
  static constexpr int kBytesPerThread = 64, kSharedBytes = 25 << 10;
  /// The most words that a partial result takes among the marks.
  static constexpr int kMarkWords = 4;

  Strided<3> source, result;
  int64_t lines, inner, length;
  int32_t lineBits;
  uint32_t tiles;  ///< Along a line. If there are several, their blocks meet in the marks.
  uint64_t *marks; ///< Zeros: a ticket counter, then `marksPerLine` partial results for each line.
  int64_t marksPerLine;
};

struct Clearing {
  uint64_t *words;
  int64_t count;
};

/// The dimensions are two of the batch, the head, the query or key, and the feature.
struct Attention {
  static constexpr int kTileThreads = 128, kTileQueries = 64;
  static constexpr int kMaxWidth = 128, kKeysAhead = 8, kRowSharedBytes = 5 << 10;
  /// A row's partial result is its greatest score, its total weight and its weighted values.
  static constexpr int kPartFloats = 2 + kMaxWidth;

  static constexpr int tileKeys(int elementBytes) { return elementBytes == 4 ? 32 : 64; }
  /// The 16 bytes more put eight neighbouring rows into different banks.
  static constexpr int pitch(int elementBytes, int width) { return elementBytes * width + 16; }

  struct Operand : Strided<5> {
    uint32_t group; ///< So many heads share one of this tensor's.
    int32_t features;
    int32_t isAligned; ///< Whether each row consists of whole, aligned packs of 16 bytes.
  };

  Operand query, key, value, mask, result;
  uint32_t innerBatch, heads;
  int32_t queries, keys, isCausal;
  int32_t maskBytes; ///< Of an element, or 0 if there is no mask.
  float scale;

  // For a block to each row. A team of lanes takes one key, and several blocks may split the keys.
  int32_t teamBits, splits, splitLength;
  uint32_t *arrivals; ///< A counter for each row, which is zero before and after.
  float *parts;
};

} // namespace quench::kernels
