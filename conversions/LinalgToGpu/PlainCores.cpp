// Multiplies slabs by fused multiply-adds. The threads are 16 by 16, and each has four neighbouring
// rows and columns out of every 64.
#include "conversions/LinalgToGpu/Multipliers.h"

using namespace mlir;

namespace quench::grid {
namespace {

constexpr int64_t kRun = 4, kSpan = 64;

class PlainCores : public Multiplier {
public:
  PlainCores(const Matmul &matmul, const Tile &tile)
      : code(matmul.code), element(matmul.sumType), tile(tile) {}

  bool isAlongK(Side) const override { return false; }
  int64_t slabElements(Side side) const override { return pitch(side) * tile.k; }
  Value offsetOf(Side side, Value line, Value k) const override {
    return code.add(code.multiply(k, code.index(pitch(side))), line);
  }

  void multiply(Value left, Value right, Values &sums) const override {
    for (int64_t k = 0; k < tile.k; ++k) {
      Values factors = load(Left, left, k), weights = load(Right, right, k);
      Value *sum = sums.begin();
      for (Value factor : factors)
        for (Value weight : weights) {
          *sum = code.b.create<math::FmaOp>(factor, weight, *sum);
          ++sum;
        }
    }
  }

  Position positionOf(int64_t sum) const override {
    int64_t perRow = tile.columns / kSpan * kRun;
    auto line = [&](Side side, int64_t own) {
      return code.add(firstLine(side), code.index(own / kRun * kSpan + own % kRun));
    };
    return {line(Left, sum / perRow), line(Right, sum % perRow)};
  }

private:
  /// The spare run spreads a copy along K over the banks.
  int64_t pitch(Side side) const { return tile.lines(side) + kRun; }

  /// Shared memory serves a warp's vectors in two steps instead of four if the lanes that differ
  /// only in their first bit, or only in their second, read the same. So those two bits of the
  /// thread's number pick a column and a row.
  Value firstLine(Side side) const {
    constexpr int64_t kBits[2][4] = {{1, 4, 6, 7}, {0, 2, 3, 5}};
    Value line = code.index(0);
    for (auto [place, bit] : llvm::enumerate(kBits[side]))
      line = code.add(code.multiply(code.bits(code.thread(), bit, 1), code.index(kRun << place)),
                      line);
    return line;
  }

  Values load(Side side, Value slab, int64_t k) const {
    Value own = code.pointer(slab, element, firstLine(side));
    Values all;
    for (int64_t line = 0; line < tile.lines(side); line += kSpan)
      all.append(
          code.load(code.pointer(own, element, code.index(k * pitch(side) + line)), element, kRun));
    return all;
  }

  GridCode &code;
  Type element;
  Tile tile;
};

} // namespace

std::unique_ptr<Multiplier> plainCores(const Matmul &matmul, const Tile &tile) {
  return std::make_unique<PlainCores>(matmul, tile);
}

} // namespace quench::grid
