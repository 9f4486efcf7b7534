// Computes a product in square tiles, one to a block. Slabs of both operands pass through two
// shared buffers in turn: while one is multiplied, the next slab is on its way through registers
// into the other. The sums stay in registers, and reach the epilogue through shared memory.
#include "conversions/LinalgToGpu/Multipliers.h"
#include "conversions/LinalgToGpu/Product.h"
#include "dialects/rt/Rt.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::grid {
namespace {

constexpr int64_t kSmallTile = 64, kLargeTile = 128;
/// Fewer large tiles than this would leave part of a GPU idle.
constexpr int64_t kLeastLargeTiles = 128;
constexpr int64_t kRowsPerEpilogue = 32;
/// A single running sum of more terms would lose digits. Only a small tile has the registers to
/// keep totals beside its sums, and adds to those after each run of terms.
constexpr int64_t kMaxLargeTileDepth = 16384, kRunDepth = 512;

/// Moves one operand's slabs. Each thread has a few chunks of 16 bytes, along the operand's memory.
class Loader {
public:
  Loader(const Product &product, const Multiplier &multiplier, Operand operand, Value firstLine)
      : product(product), code(product.code), b(code.b), multiplier(multiplier),
        operand(std::move(operand)), firstLine(firstLine),
        element(getElementTypeOrSelf(this->operand.flat)),
        width(kChunkBits / element.getIntOrFloatBitWidth()) {
    int64_t across = (this->operand.isAlongDepth ? multiplier.depth : multiplier.tile) / width;
    for (int64_t first = 0; first < multiplier.tile * multiplier.depth / width; first += kThreads) {
      Value number = code.add(code.thread(), code.index(first));
      Value outer = code.divide(number, code.index(across));
      Value inner = code.multiply(code.remainder(number, code.index(across)), code.index(width));
      chunks.push_back(this->operand.isAlongDepth ? Chunk{outer, inner} : Chunk{inner, outer});
    }
    isAligned = chunksAreAligned();
  }

  Values fetch(Value slab) const {
    auto each = [&](auto load) {
      return [=, this] {
        return llvm::map_to_vector(chunks, [&](Chunk chunk) -> Value {
          return load(Chunk{code.add(firstLine, chunk.line), code.add(slab, chunk.k)});
        });
      };
    };
    return code.choose(isAligned, each([&](Chunk at) { return loadWhole(at); }),
                       each([&](Chunk at) { return loadSingly(at); }));
  }

  /// What lies past the depth becomes zero.
  void stash(ValueRange fetched, Value slab, Value shared, Value start) const {
    Value zero = b.create<arith::ConstantOp>(b.getZeroAttr(element));
    for (auto [chunk, loaded] : llvm::zip_equal(chunks, fetched)) {
      Values elements;
      for (int64_t i = 0; i < width; ++i)
        elements.push_back(multiplier.prepare(
            code.select(code.isLess(code.add(slab, member(chunk, i).k), product.depth),
                        b.create<vector::ExtractOp>(loaded, i), zero)));
      auto place = [&](Chunk at) { return code.add(start, multiplier.place(at.line, at.k)); };
      if (multiplier.isAlongDepth == operand.isAlongDepth)
        b.create<vector::StoreOp>(packed(elements), shared, place(chunk));
      else
        for (int64_t i = 0; i < width; ++i)
          b.create<memref::StoreOp>(elements[i], shared, place(member(chunk, i)));
    }
  }

private:
  struct Chunk {
    Value line, k;
  };

  Chunk member(Chunk chunk, int64_t i) const {
    Value &moving = operand.isAlongDepth ? chunk.k : chunk.line;
    moving = code.add(moving, code.index(i));
    return chunk;
  }

  Value packed(ValueRange elements) const {
    return b.create<vector::FromElementsOp>(VectorType::get(width, elements[0].getType()),
                                            elements);
  }

  /// Whether every chunk is 16 aligned bytes of memory. All threads find the same.
  Value chunksAreAligned() const {
    const Axis &along = operand.isAlongDepth ? operand.depth : operand.lines;
    const Axis &other = operand.isAlongDepth ? operand.lines : operand.depth;
    Value pointer = b.create<memref::ExtractAlignedPointerAsIndexOp>(operand.flat);
    Values multiples{along.sizes.back(), along.extent, operand.start,
                     code.divide(pointer, code.index(element.getIntOrFloatBitWidth() / 8))};
    llvm::append_range(multiples, llvm::drop_end(along.strides));
    llvm::append_range(multiples, other.strides);
    Value all = code.isEqual(along.strides.back(), 1);
    for (Value multiple : multiples)
      all = code.both(all, code.isEqual(code.remainder(multiple, code.index(width)), 0));
    return all;
  }

  Value loadWhole(Chunk at) const {
    Value &moving = operand.isAlongDepth ? at.k : at.line;
    const Axis &along = operand.isAlongDepth ? operand.depth : operand.lines;
    moving = code.min(moving, code.subtract(along.extent, code.index(width)));
    return b.create<vector::LoadOp>(VectorType::get(width, element), operand.flat,
                                    product.address(operand, at.line, at.k));
  }

  Value loadSingly(Chunk at) const {
    Values elements;
    for (int64_t i = 0; i < width; ++i) {
      Chunk one = member(at, i);
      elements.push_back(
          b.create<memref::LoadOp>(operand.flat, product.address(operand, one.line, one.k)));
    }
    return packed(elements);
  }

  const Product &product;
  GridCode &code;
  ImplicitLocOpBuilder &b;
  const Multiplier &multiplier;
  Operand operand;
  Value firstLine, isAligned;
  Type element;
  int64_t width;
  SmallVector<Chunk> chunks;
};

class Tiles : public Schedule {
public:
  Tiles(const Product &product, bool isLarge, bool tf32)
      : product(product), code(product.code), b(code.b), isLarge(isLarge),
        tile(isLarge ? kLargeTile : kSmallTile), grid(gridOf(tile)) {
    if (auto factors = product.main->getAttrOfType<TypeAttr>(rt::kFactorsAttribute))
      tensorType = factors.getValue();
    else if (tf32 && product.sumType.isF32())
      tensorType = b.getTF32Type();
  }

  std::string name() const override {
    return (tensorType ? "product_mma" : "product_") + std::to_string(tile);
  }

  Value pieces() override {
    Value half = code.index(kSmallTile), none = code.index(0);
    Value suitsLarge =
        code.both(code.both(code.isLess(half, product.rows),
                            code.isLess(half, product.sumType.isF64() ? none : product.columns)),
                  code.isLess(code.index(kLeastLargeTiles - 1), code.product(gridOf(kLargeTile))));
    suitsLarge =
        code.both(suitsLarge, code.isLess(product.depth, code.index(kMaxLargeTileDepth + 1)));
    Value all = code.select(product.hasFewRows(), none, code.product(grid));
    return isLarge ? code.select(suitsLarge, all, none) : code.select(suitsLarge, none, all);
  }

  void emit() override {
    std::unique_ptr<Multiplier> multiplier =
        tensorType ? tensorCores(code, tensorType, tile) : plainCores(code, product.sumType, tile);
    int64_t stagedBytes =
        kRowsPerEpilogue * (tile + 1) * product.sumType.getIntOrFloatBitWidth() / 8;
    int64_t slabBytes = multiplier->slabElements() * multiplier->stored.getIntOrFloatBitWidth() / 8;
    Value shared = code.shared(std::max(stagedBytes, 4 * slabBytes));
    code.forPieces(code.product(grid), [&](Value piece) {
      Values at = code.delinearize(piece, grid),
             batch = code.delinearize(at[0], product.batchSizes);
      Value row = code.multiply(at[1], code.index(tile)),
            column = code.multiply(at[2], code.index(tile));
      Loader loaders[] = {{product, *multiplier, product.left(batch), row},
                          {product, *multiplier, product.right(batch), column}};
      Values zeros(tile * tile / kThreads,
                   b.create<arith::ConstantOp>(b.getZeroAttr(product.sumType)));
      Values sums = code.choose(
          code.isEqual(product.depth, 0), [&] { return zeros; },
          [&] { return accumulate(*multiplier, loaders, shared, zeros); });
      finish(*multiplier, sums, code.viewed(shared, product.sumType), batch, row, column);
    });
  }

private:
  Values gridOf(int64_t size) const {
    return {product.batches, code.divideUp(product.rows, code.index(size)),
            code.divideUp(product.columns, code.index(size))};
  }

  Values accumulate(const Multiplier &multiplier, ArrayRef<Loader> loaders, Value shared,
                    const Values &zeros) {
    Value stored = code.viewed(shared, multiplier.stored), step = code.index(multiplier.depth);
    auto startOf = [&](Value slab, int64_t side) {
      Value buffer = code.remainder(code.divide(slab, step), code.index(2));
      return code.multiply(code.add(buffer, code.index(2 * side)),
                           code.index(multiplier.slabElements()));
    };
    auto load = [&](Value slab, function_ref<void()> meanwhile) {
      Values fetched[] = {loaders[0].fetch(slab), loaders[1].fetch(slab)};
      meanwhile();
      for (int64_t side : {0, 1})
        loaders[side].stash(fetched[side], slab, stored, startOf(slab, side));
      code.barrier();
    };
    load(code.index(0), [] {});
    auto addSlab = [&](Value slab, ValueRange earlier) {
      Values sums = earlier;
      load(code.add(slab, step),
           [&] { multiplier.multiply(shared, startOf(slab, 0), startOf(slab, 1), sums); });
      return sums;
    };
    if (isLarge)
      return code.loop(code.index(0), product.depth, step, zeros, addSlab);
    return code.sumInRuns(code.index(0), product.depth, step, kRunDepth / multiplier.depth, zeros,
                          addSlab);
  }

  /// Some rows at a time, so that the epilogue's code stands once and its stores are coalesced.
  void finish(const Multiplier &multiplier, ValueRange sums, Value staged, const Values &batch,
              Value row, Value column) {
    Value height = code.index(kRowsPerEpilogue), pitch = code.index(tile + 1);
    auto placeOf = [&](Value r, Value c) { return code.add(code.multiply(r, pitch), c); };
    size_t perRow = multiplier.sumsPerRow();
    code.loop(code.index(0), code.min(code.index(tile), code.subtract(product.rows, row)), height,
              [&](Value first) {
                for (size_t start = 0; start < sums.size(); start += perRow) {
                  Value own = multiplier.rowOf(start / perRow), r = code.remainder(own, height);
                  code.when(code.isEqual(code.subtract(code.subtract(own, r), first), 0), [&] {
                    for (size_t c = 0; c < perRow; ++c)
                      b.create<memref::StoreOp>(sums[start + c], staged,
                                                placeOf(r, multiplier.columnOf(c)));
                  });
                }
                code.barrier();
                bool isAlongRows = product.isWrittenAlongRows();
                code.loop(
                    code.thread(), code.index(kRowsPerEpilogue * tile), code.index(kThreads),
                    [&](Value point) {
                      Values at =
                          code.delinearize(point, {point, isAlongRows ? height : code.index(tile)});
                      Value r = at[isAlongRows], c = at[!isAlongRows];
                      product.finish(batch, code.add(code.add(row, first), r), code.add(column, c),
                                     b.create<memref::LoadOp>(staged, placeOf(r, c)));
                    });
                code.barrier();
              });
  }

  Product product;
  GridCode &code;
  ImplicitLocOpBuilder &b;
  bool isLarge;
  int64_t tile;
  Values grid;
  Type tensorType; ///< What the tensor cores multiply, if they do.
};

} // namespace

std::unique_ptr<Schedule> scheduleTiles(const Product &product, bool isLarge, bool tf32) {
  return std::make_unique<Tiles>(product, isLarge, tf32);
}

} // namespace quench::grid
