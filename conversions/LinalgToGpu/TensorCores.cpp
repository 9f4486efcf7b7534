// Multiplies slabs on tensor cores: by ldmatrix and mma.sync in each warp, or on sm_90 by wgmma in
// each group of four warps. Either gives lane l, in each piece of 16 by 8 sums, two columns from
// l % 4 * 2 on in the rows l / 4 and l / 4 + 8.
#include "conversions/LinalgToGpu/Multipliers.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace quench::grid {
namespace {

constexpr int64_t kRowBytes = 128, kRowsPerPattern = 8;

/// A slab is rows of 128 bytes: a line along K, or else 64 lines at one k. The vectors of a row
/// are permuted by its number, so that no eight rows have one in the same banks.
class Swizzled : public Multiplier {
public:
  Swizzled(const Matmul &matmul, const Tile &tile, Type factors)
      : matmul(matmul), code(matmul.code), b(code.b), tile(tile), factors(factors),
        stored(matmul.operands[Left].view.element), perRow(kRowBytes / bytesOf(stored)),
        perVector(kVectorBytes / bytesOf(stored)) {}

  /// Only 16-bit factors can be transposed as they are read, and only by ldmatrix or wgmma.
  bool isAlongK(Side side) const override {
    return factors.isTF32() || tile.isSynchronous || matmul.operands[side].isAlongK;
  }
  int64_t slabElements(Side side) const override { return tile.lines(side) * tile.k; }

  Value offsetOf(Side side, Value line, Value k) const override {
    Value row = line, inside = k, length = code.index(perRow);
    if (!isAlongK(side)) {
      row = code.add(code.multiply(code.divide(line, length), code.index(tile.k)), k);
      inside = code.remainder(line, length);
    }
    Value pattern = code.remainder(isAlongK(side) ? line : k, code.index(kRowsPerPattern));
    return code.add(
        code.multiply(row, length),
        b.createOrFold<arith::XOrIOp>(inside, code.multiply(pattern, code.index(perVector))));
  }

protected:
  /// Of sum number `own` in the piece that starts there.
  Position inPiece(Value row, Value column, int64_t down, int64_t across, int64_t own) const {
    Value thread = code.thread();
    row = code.add(row, code.bits(thread, 2, 3));
    column = code.add(column, code.multiply(code.bits(thread, 0, 2), code.index(2)));
    return {code.add(row, code.index(down + own / 2 * 8)),
            code.add(column, code.index(across + own % 2))};
  }

  Type structOf(size_t count, Type element) const {
    return LLVM::LLVMStructType::getLiteral(b.getContext(), SmallVector<Type>(count, element));
  }
  void unpack(Value packed, MutableArrayRef<Value> members) const {
    for (auto [number, member] : llvm::enumerate(members))
      member = b.create<LLVM::ExtractValueOp>(packed, ArrayRef<int64_t>(number));
  }

  const Matmul &matmul;
  GridCode &code;
  ImplicitLocOpBuilder &b;
  Tile tile;
  Type factors, stored;
  int64_t perRow, perVector;
};

/// The warps are 2 by 4.
class Warps : public Swizzled {
public:
  using Swizzled::Swizzled;

  void multiply(Value left, Value right, Values &sums) const override {
    for (int64_t k = 0; k < tile.k; k += 2 * perVector) {
      SmallVector<Values> columns;
      for (int64_t line = 0; line < linesOfWarp(Right); line += 16) {
        Values words = load(Right, right, line, k);
        columns.append({{words[0], words[1]}, {words[2], words[3]}});
      }
      MutableArrayRef<Value> rest = sums;
      for (int64_t line = 0; line < linesOfWarp(Left); line += 16) {
        Values rows = load(Left, left, line, k);
        for (const Values &column : columns) {
          multiplyPiece(rows, column, rest.take_front(4));
          rest = rest.drop_front(4);
        }
      }
    }
  }

  Position positionOf(int64_t sum) const override {
    int64_t piece = sum / 4, across = linesOfWarp(Right) / 8;
    return inPiece(firstLine(Left), firstLine(Right), piece / across * 16, piece % across * 8,
                   sum % 4);
  }

private:
  int64_t linesOfWarp(Side side) const { return tile.lines(side) / (side == Left ? 2 : 4); }
  Value firstLine(Side side) const {
    return code.multiply(side == Left ? code.bits(code.thread(), 7, 1)
                                      : code.bits(code.thread(), 5, 2),
                         code.index(linesOfWarp(side)));
  }

  /// Sixteen lines by two vectors, as four words in the order in which mma.sync takes them.
  Values load(Side side, Value slab, int64_t firstOfWarp, int64_t firstK) const {
    Value line = code.add(firstLine(side), code.index(firstOfWarp)), k = code.index(firstK);
    Values words =
        tile.isSynchronous ? loadWords(side, slab, line, k) : loadMatrices(side, slab, line, k);
    for (Value &word : words)
      if (factors.isF16())
        word = b.create<LLVM::BitcastOp>(VectorType::get(2, factors), word);
      else if (factors.isTF32())
        word =
            b.create<LLVM::CallIntrinsicOp>(word.getType(), b.getStringAttr("llvm.nvvm.f2tf32.rna"),
                                            b.create<LLVM::BitcastOp>(stored, word).getResult())
                .getResult(0);
    return words;
  }

  /// Each lane names one row of one of the four matrices.
  Values loadMatrices(Side side, Value slab, Value line, Value k) const {
    Value thread = code.thread();
    line = code.add(line, code.multiply(code.bits(thread, side == Left ? 3 : 4, 1), code.index(8)));
    k = code.add(code.multiply(code.bits(thread, side == Left ? 4 : 3, 1), code.index(perVector)),
                 k);
    Value &moving = isAlongK(side) ? line : k;
    moving = code.add(moving, code.bits(thread, 0, 3));
    Values words(4);
    unpack(b.create<NVVM::LdMatrixOp>(structOf(4, b.getI32Type()),
                                      code.pointer(slab, stored, offsetOf(side, line, k)), 4,
                                      isAlongK(side) ? NVVM::MMALayout::row : NVVM::MMALayout::col),
           words);
    return words;
  }

  Values loadWords(Side side, Value slab, Value line, Value k) const {
    line = code.add(line, code.bits(code.thread(), 2, 3));
    k = code.add(code.multiply(code.bits(code.thread(), 0, 2), code.index(perVector / 4)), k);
    Values words;
    for (int64_t word = 0; word < 4; ++word) {
      int64_t down = side == Left ? word % 2 : word / 2, in = side == Left ? word / 2 : word % 2;
      Value offset = offsetOf(side, code.add(line, code.index(down * 8)),
                              code.add(k, code.index(in * perVector)));
      words.append(code.load(code.pointer(slab, stored, offset), b.getI32Type()));
    }
    return words;
  }

  void multiplyPiece(ValueRange rows, ValueRange columns, MutableArrayRef<Value> sums) const {
    NVVM::MMATypes type = factors.isF16()    ? NVVM::MMATypes::f16
                          : factors.isBF16() ? NVVM::MMATypes::bf16
                                             : NVVM::MMATypes::tf32;
    unpack(b.create<NVVM::MmaOp>(structOf(4, b.getF32Type()), rows, columns, ValueRange(sums),
                                 ArrayRef<int64_t>{16, 8, 2 * perVector}, std::nullopt,
                                 std::nullopt, std::array{type, type},
                                 std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}),
           sums);
  }
};

/// Each of the two groups has 64 rows, and each of its warps 16 of those.
class WarpGroups : public Swizzled {
public:
  using Swizzled::Swizzled;

  /// The tensor cores read shared memory by a way of their own.
  void publish() const override {
    b.create<NVVM::FenceProxyOp>(NVVM::ProxyKind::async_shared,
                                 b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  }

  void multiply(Value left, Value right, Values &sums) const override {
    Value packed = b.create<LLVM::PoisonOp>(structOf(sums.size(), b.getF32Type()));
    for (auto [number, sum] : llvm::enumerate(sums))
      packed = b.create<LLVM::InsertValueOp>(packed, sum, ArrayRef<int64_t>(number));
    left = code.pointer(
        left, stored,
        code.multiply(code.bits(code.thread(), 7, 1), code.index(kGroupRows * tile.k)));
    auto type = factors.isF16() ? NVVM::WGMMATypes::f16 : NVVM::WGMMATypes::bf16;
    b.create<NVVM::WgmmaFenceAlignedOp>();
    for (int64_t k = 0; k < tile.k; k += kStep)
      packed = b.create<NVVM::WgmmaMmaAsyncOp>(
          packed.getType(), packed, descriptor(Left, left, k), descriptor(Right, right, k),
          b.getAttr<NVVM::MMAShapeAttr>(kGroupRows, tile.columns, kStep), type, type,
          NVVM::WGMMATypes::f32, NVVM::WGMMAScaleOut::one, NVVM::WGMMAScaleIn::one,
          NVVM::WGMMAScaleIn::one, isAlongK(Left) ? NVVM::MMALayout::row : NVVM::MMALayout::col,
          isAlongK(Right) ? NVVM::MMALayout::col : NVVM::MMALayout::row, nullptr);
    b.create<NVVM::WgmmaGroupSyncAlignedOp>();
    unpack(packed, sums);
  }

  int64_t lag() const override { return 1; }
  void wait(int64_t left) const override { b.create<NVVM::WgmmaWaitGroupSyncOp>(left); }

  Position positionOf(int64_t sum) const override {
    return inPiece(code.multiply(code.bits(code.thread(), 5, 3), code.index(16)), code.index(0), 0,
                   sum / 4 * 8, sum % 4);
  }

private:
  static constexpr int64_t kGroupRows = 64, kStep = 16;

  /// In units of 16 bytes, it holds the address, the step to the next 64 lines if those lie along a
  /// row, and the step to the next eight rows. Its top bits name the swizzle.
  Value descriptor(Side side, Value slab, int64_t k) const {
    constexpr int64_t kUnit = 16, kAddresses = 1 << 14, kSwizzle = int64_t{1} << 62;
    auto number = [&](int64_t value) { return b.create<arith::ConstantIntOp>(value, 64); };
    int64_t start = isAlongK(side) ? k * bytesOf(stored) : k * kRowBytes;
    int64_t rest = kSwizzle | kRowsPerPattern * kRowBytes / kUnit << 32 |
                   tile.k * kRowBytes / kUnit << 16 | start / kUnit;
    Value address =
        b.create<arith::DivUIOp>(b.create<LLVM::PtrToIntOp>(b.getI64Type(), slab), number(kUnit));
    return b.create<arith::AddIOp>(b.create<arith::RemUIOp>(address, number(kAddresses)),
                                   number(rest));
  }
};

} // namespace

std::unique_ptr<Multiplier> tensorCores(const Matmul &matmul, const Tile &tile, Type factors) {
  if (tile.cores == Tile::WarpGroups)
    return std::make_unique<WarpGroups>(matmul, tile, factors);
  return std::make_unique<Warps>(matmul, tile, factors);
}

} // namespace quench::grid
