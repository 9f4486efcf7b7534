// Has a convolution or a pooling read its padded input from scratch, a band at a time:
//
//   scf.forall (%band) { fill the margins; copy the input's rows; the stage, on the band's points }
//
// Until its reader is lowered, a banded nd.pad has a symbol for each stride. So each address shows
// the index along each dimension, as the factor of that symbol.
#include "conversions/NdToLinalg/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::lowering {
namespace {

/// A band has at least this many times the rows that it shares with the next.
constexpr int64_t kMinRowsPerHalo = 4;
/// A matmul reads all its weights for each band, and so needs this many points there; more if the
/// weights do not stay in the cache.
constexpr int64_t kMinMatmulPoints = 192, kMinPointsForLargeWeights = 768;
/// Fewer would cut the loop that the vectors go along.
constexpr int64_t kMinElementwisePoints = 2048;
/// How many bands fit the second-level cache. Elementwise work does less with each element.
constexpr int64_t kMatmulBandsPerCache = 4, kElementwiseBandsPerCache = 32;

/// What polynomials cannot express, computed where the builder stands.
struct Integers {
  template <typename Op>
  Polynomial apply(const Polynomial &x, const Polynomial &y) {
    Value first = symbols.emit(b, x), second = symbols.emit(b, y);
    return symbols.of(b.createOrFold<Op>(first, second), 0);
  }
  Polynomial min(const Polynomial &x, const Polynomial &y) { return apply<arith::MinSIOp>(x, y); }
  Polynomial max(const Polynomial &x, const Polynomial &y) { return apply<arith::MaxSIOp>(x, y); }
  Polynomial divide(const Polynomial &x, const Polynomial &y) {
    return y == 1 ? x : apply<arith::DivUIOp>(x, max(y, 1));
  }
  Polynomial divideUp(const Polynomial &x, const Polynomial &y) { return divide(x + y - 1, y); }

  /// The product, or where that might wrap around a count that no allocation can meet.
  Polynomial countElements(ArrayRef<Polynomial> sizes) {
    Type real = b.getF64Type();
    auto constant = [&](double x) -> Value {
      return b.create<arith::ConstantOp>(b.getFloatAttr(real, x));
    };
    Value count = constant(1);
    for (Value size : symbols.emit(b, sizes))
      count = b.createOrFold<arith::MulFOp>(b.createOrFold<arith::SIToFPOp>(real, size), count);
    Value isHuge = b.createOrFold<arith::CmpFOp>(arith::CmpFPredicate::OGT, count,
                                                 constant(runtime::kMaxSize));
    Value limit = symbols.emit(b, runtime::kMaxSize), exact = symbols.emit(b, product(sizes));
    return symbols.of(b.createOrFold<arith::SelectOp>(isHuge, limit, exact), 0);
  }

  ImplicitLocOpBuilder &b;
  Symbols &symbols;
};

/// A loop that is cut into bands. Its points from i on read the dimension from `first + step * i`.
struct Cut {
  unsigned loop;
  size_t dimension;
  int64_t step;
  Polynomial first, halo;
  Polynomial height, count;

  Polynomial extentOf(const Polynomial &points) const { return (points - 1) * step + halo + 1; }
};

Linear indexAlong(const Linear &address, Polynomial::Symbol stride) {
  auto factor = [&](const Polynomial &number) { return number.split(stride).first; };
  return {factor(address.offset), llvm::map_to_vector<4>(address.steps, factor)};
}

/// The loop must move all reads forwards along one dimension, and by the same step.
std::optional<Cut> cutOf(unsigned loop, ArrayRef<Linear *> reads, ArrayRef<Polynomial> sizes,
                         ArrayRef<Polynomial::Symbol> strides) {
  const Polynomial &step = reads[0]->steps[loop];
  const auto *stride = llvm::find_if(strides, [&](auto symbol) {
    return step.split(symbol).first.constant() > 0 && step.split(symbol).second == 0;
  });
  if (stride == strides.end() || sizes[loop] == 1)
    return std::nullopt;
  Linear index = indexAlong(*reads[0], *stride);
  int64_t low = 0, high = 0;
  for (const Linear *read : reads) {
    Linear other = indexAlong(*read, *stride);
    std::optional<int64_t> shift = (other.offset - index.offset).constant();
    if (!shift || other.steps != index.steps || read->steps[loop] != step)
      return std::nullopt;
    low = std::min(low, *shift);
    high = std::max(high, *shift);
  }
  Cut cut{loop, static_cast<size_t>(stride - strides.begin()), index.steps[loop].constantTerm(),
          index.offset + low, high - low};
  for (auto [other, moves] : llvm::enumerate(index.steps)) {
    if (!(moves.constant() >= 0))
      return std::nullopt;
    cut.halo = other == loop ? cut.halo : cut.halo + moves * (sizes[other] - 1);
  }
  return cut;
}

/// Equal bands, if it can, as their sizes are then constant.
void settleHeight(Cut &cut, const Polynomial &size, const Polynomial &wanted, Integers &integers) {
  if (wanted == 1) {
    cut.height = 1;
    cut.count = size;
    return;
  }
  cut.count = integers.divideUp(size, integers.max(wanted, 1));
  if (std::optional<int64_t> least = cut.count.constant(), all = size.constant(); least && all)
    for (int64_t count = std::max<int64_t>(*least, 1); count < std::min(2 * *least, *least + 64);
         ++count)
      if (*all % count == 0) {
        cut.count = count;
        break;
      }
  cut.height = integers.max(integers.divideUp(size, cut.count), 1);
  cut.count = integers.divideUp(size, cut.height);
}

} // namespace

void Lowering::deferPad(nd::PadOp op) {
  Strided &padded = memory[op] = {op, 0, sizesOf(op)};
  for (size_t d = 0; d < padded.sizes.size(); ++d)
    padded.strides.push_back(Polynomial::symbol(paddings[op].emplace_back(symbols.add(nullptr))));
}

/// Gives an address in a banded nd.pad these strides.
static void resolve(Linear &address, ArrayRef<Polynomial::Symbol> symbols,
                    ArrayRef<Polynomial> strides) {
  Linear real{0, Polynomials(address.steps.size())};
  for (auto [symbol, stride] : llvm::zip_equal(symbols, strides))
    real.add(indexAlong(address, symbol), stride);
  address = real;
}

void Lowering::storePadding(Value &tensor, Linear &address) {
  auto pad = tensor.getDefiningOp<nd::PadOp>();
  if (!pad)
    return;
  if (!whole.contains(pad)) {
    OpBuilder::InsertionGuard guard(b);
    llvm::SaveAndRestore outside(bandBlock, static_cast<Block *>(nullptr));
    if (outside.get())
      b.setInsertionPoint(outside.get()->getParentOp()->getParentOp());
    lowerPad(pad);
  }
  const Strided &stored = memory.at(pad);
  resolve(address, paddings.at(pad), stored.strides);
  tensor = stored.handle;
}

void Lowering::storePaddings(LoopNest &nest, Value except) {
  for (Term &term : nest.terms)
    if (term.kind == Term::Load && term.value != except)
      storePadding(term.value, term.address);
}

void Lowering::inBands(LoopNest &nest, Strided *left, const Order &loops,
                       function_ref<void()> writeStage) {
  auto isPadded = [](const Term &term) {
    return term.kind == Term::Load && term.value.getDefiningOp<nd::PadOp>();
  };
  nd::PadOp pad = left ? left->handle.getDefiningOp<nd::PadOp>() : nullptr;
  if (auto first = llvm::find_if(nest.terms, isPadded);
      !left && !bandBlock && first != nest.terms.end())
    pad = first->value.getDefiningOp<nd::PadOp>();
  storePaddings(nest, left ? Value() : Value(pad ? pad.getResult() : nullptr));
  if (!pad)
    return writeStage();

  Linear inLeft = left ? left->address() : Linear();
  SmallVector<Linear *> reads(left != nullptr, &inLeft);
  for (Term &term : nest.terms)
    if (isPadded(term))
      reads.push_back(&term.address);
  SmallVector<Polynomial::Symbol> strides = paddings.at(pad);
  Polynomials sizes = left ? left->sizes : nest.sizes, padded = sizesOf(pad), extents = padded;
  Type element = pad.getType().getElementType();
  int64_t width = kernel::storedType(element).getIntOrFloatBitWidth() / 8;
  int64_t budget =
      cpu.cacheBytes / width / (left ? kMatmulBandsPerCache : kElementwiseBandsPerCache);
  int64_t minPoints = kMinElementwisePoints;
  if (left) {
    Polynomial weights =
        product(ArrayRef(sizes).drop_front(nest.sizes.size() - 1)) * nest.sizes.back();
    minPoints = weights.constant().value_or(INT64_MAX) > cpu.cacheBytes / width / 2
                    ? kMinPointsForLargeWeights
                    : kMinMatmulPoints;
  }

  // From the outermost loop on, a band takes as many points as fit.
  Integers integers{b, symbols};
  SmallVector<Cut> cuts;
  Polynomial bandCount = 1;
  for (auto [position, loop] : llvm::enumerate(loops)) {
    std::optional<Cut> cut = cutOf(loop, reads, sizes, strides);
    if (!cut || llvm::any_of(cuts, [&](Cut &other) { return other.dimension == cut->dimension; }))
      continue;
    cut->halo = integers.max(cut->halo, 0);
    Polynomials others = extents;
    others[cut->dimension] = cut->step;
    Polynomial points = 1;
    for (unsigned later : llvm::drop_begin(loops, position + 1))
      points = points * sizes[later];
    Polynomial least = integers.max(integers.divide(cut->halo * kMinRowsPerHalo, cut->step),
                                    integers.divideUp(minPoints, points));
    Polynomial fitting = integers.divide(budget, product(others));
    if (least.constant() >= sizes[loop].constant().value_or(INT64_MAX))
      continue;
    settleHeight(*cut, sizes[loop], integers.max(fitting, least), integers);
    if (cut->count == 1)
      continue;
    extents[cut->dimension] = cut->extentOf(cut->height);
    bandCount = bandCount * cut->count;
    cuts.push_back(*cut);
    if (fitting.constant() > cut->halo.constant().value_or(INT64_MAX))
      break;
  }
  Polynomial scratchCount = integers.countElements(extents);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(kernel::createLaunch(b).getBody());
  Strided band{b.create<kernel::ScratchOp>(b.getType<nd::TensorType>(ShapedType::kDynamic, element),
                                           symbols.emit(b, scratchCount)),
               0, padded, denseStrides(extents, kernel::layoutOf(pad))};
  auto forall =
      b.create<scf::ForallOp>(ArrayRef(getAsOpFoldResult(b.createOrFold<arith::IndexCastOp>(
                                  b.getIndexType(), symbols.emit(b, bandCount)))),
                              ValueRange(), std::nullopt);
  b.setInsertionPointToStart(forall.getBody());
  llvm::SaveAndRestore inside(bandBlock, forall.getBody());

  Polynomial number = Polynomial::symbol(
      symbols.add(b.create<arith::IndexCastOp>(b.getI64Type(), forall.getInductionVar(0))));
  Polynomials starts = polynomials(pad.getStarts()), inputSizes = sizesOf(pad.getInput());
  Access input = Access::identity(padded.size());
  for (const Cut &cut : llvm::reverse(cuts)) {
    Polynomial outer = &cut == cuts.begin() ? 0 : integers.divide(number, cut.count);
    Polynomial first = (std::exchange(number, outer) - outer * cut.count) * cut.height;
    Polynomial size = sizes[cut.loop];
    Polynomial points =
        cut.height * cut.count == size ? cut.height : integers.min(cut.height, size - first);
    for (Linear *read : reads)
      read->offset = read->offset - cut.first * Polynomial::symbol(strides[cut.dimension]);
    for (Linear *address : nest.addresses())
      if (!llvm::is_contained(reads, address))
        address->offset = address->offset + address->steps[cut.loop] * first;
    nest.sizes[cut.loop] = sizes[cut.loop] = points;

    // The part of the input that lies in the band.
    size_t d = cut.dimension;
    Polynomial origin = cut.first + first * cut.step, extent = band.sizes[d] = cut.extentOf(points);
    Polynomial begin = 0, end = extent;
    if (starts[d] != 0 || inputSizes[d] != size || cut.first != 0 || cut.extentOf(size) != size) {
      begin = integers.min(integers.max(starts[d] - origin, 0), extent);
      end = integers.min(integers.max(starts[d] + inputSizes[d] - origin, begin), extent);
    }
    input.indices[d].offset = origin + begin - starts[d];
    starts[d] = begin;
    inputSizes[d] = end - begin;
  }
  Expression source{{inputSizes}};
  express(pad.getInput(), input, source);
  writePadded(std::move(source), pad.getValue(), starts, band);

  for (Linear *read : reads)
    resolve(*read, strides, band.strides);
  for (Term &term : nest.terms)
    if (isPadded(term))
      term.value = band.handle;
  if (left)
    *left = {band.handle, inLeft.offset, sizes, inLeft.steps};
  writeStage();
}

} // namespace quench::lowering
