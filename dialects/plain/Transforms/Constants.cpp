#include "dialects/plain/Transforms/Constants.h"

#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/nd/Transforms/ConstantElements.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::plain {

/// As nd.fill converts. Nothing for a float that the integer cannot hold.
static std::optional<APInt> bitsOf(TypedAttr number, Type element) {
  auto whole = dyn_cast<IntegerAttr>(number);
  int64_t integer = !whole                         ? 0
                    : whole.getType().isInteger(1) ? whole.getValue().getBoolValue()
                                                   : whole.getInt();
  double real = whole ? 0 : cast<FloatAttr>(number).getValueAsDouble();
  if (auto type = dyn_cast<FloatType>(element)) {
    // The 16-bit floats are rounded from f32, as in PyTorch.
    APFloat value = element.isF64() ? APFloat(whole ? static_cast<double>(integer) : real)
                    : whole         ? APFloat(static_cast<float>(integer))
                                    : APFloat(static_cast<float>(real));
    bool losesDigits = false;
    value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven, &losesDigits);
    return value.bitcastToAPInt();
  }
  if (element.isInteger(1))
    return APInt(8, whole ? integer != 0 : real != 0);
  if (!whole && !(std::abs(real) < (element.isInteger(64) ? 0x1p63 : 0x1p31)))
    return std::nullopt;
  return APInt(element.getIntOrFloatBitWidth(), whole ? integer : static_cast<int64_t>(real),
               /*isSigned=*/true, /*implicitTrunc=*/true);
}

ElementsAttr constantOfNumber(TypedAttr number, Type element) {
  std::optional<APInt> bits = bitsOf(number, element);
  if (!bits)
    return nullptr;
  auto type = RankedTensorType::get({}, element);
  auto word = static_cast<int64_t>(bits->getZExtValue());
  return nd::computedConstant(
      type, "number", {},
      [=](ArrayRef<const char *>) {
        AsmResourceBlob blob = nd::zerosOf(type);
        std::memcpy(blob.getMutableData().data(), &word, blob.getData().size());
        return blob;
      },
      word);
}

namespace {

/// The type may be dynamic where the size is a constant.
RankedTensorType knownType(Value tensor) {
  auto shape = llvm::map_to_vector(llvm::seq(nd::typeOf(tensor).getRank()), [&](int64_t d) {
    OpFoldResult size = knownSize(tensor, d);
    int64_t known = size ? getConstantIntValue(size).value_or(-1) : -1;
    return known < 0 ? ShapedType::kDynamic : known;
  });
  return RankedTensorType::get(shape, getElementTypeOrSelf(tensor));
}

class Mover {
public:
  Mover(Value result, bool isDeep)
      : type(knownType(result)), sizes(type.getShape()), elements(type), isDeep(isDeep) {}

  ElementsAttr run(Operation *op) {
    bool isKnown = TypeSwitch<Operation *, bool>(op)
                       .Case([&](nd::EmptyOp) { return true; })
                       .Case([&](nd::FillOp fill) { return place(fill, {}); })
                       .Case<nd::ReshapeOp, nd::CastOp>([&](auto same) {
                         return copy(same.getSource(), Polynomial(type.getNumElements()),
                                     Linear{0, {1}}, Linear{0, {1}});
                       })
                       .Case([&](nd::ViewOp view) {
                         Polynomials symbols;
                         return constants(view.getSymbols(), symbols) &&
                                read(view.getSource(), all().through(view.getMap(), symbols));
                       })
                       .Case([&](SliceOp slice) {
                         Polynomials starts;
                         Access access = all();
                         if (!constants(slice.getStarts(), starts))
                           return false;
                         for (auto [d, index] : llvm::enumerate(access.indices)) {
                           index.offset = starts[d];
                           index.steps[d] = slice.getSteps()[d];
                         }
                         return read(slice.getSource(), access);
                       })
                       .Case([&](nd::ConcatOp concat) {
                         Polynomials starts(sizes.size());
                         Polynomial &next = starts[concat.getDimension()];
                         return llvm::all_of(concat.getInputs(), [&](Value input) {
                           bool fits = place(input, starts);
                           next = next + knownType(input).getDimSize(concat.getDimension());
                           return fits;
                         });
                       })
                       .Case([&](InsertOp insert) {
                         Polynomials starts;
                         return constants(insert.getStarts(), starts) &&
                                place(insert.getTarget(), {}) && place(insert.getSource(), starts);
                       })
                       .Default([](Operation *) { return false; });
    return isKnown ? elements.finish("weights") : nullptr;
  }

private:
  Access all() const { return Access::identity(sizes.size()); }

  static bool constants(ValueRange values, Polynomials &numbers) {
    for (Value value : values)
      if (std::optional<int64_t> number = getConstantIntValue(value))
        numbers.push_back(*number);
    return numbers.size() == values.size();
  }

  /// Behind a check that fails, a constant index may well be out of range.
  static bool isWithin(ArrayRef<Polynomial> counts, const Linear &walk, int64_t end) {
    int64_t low = walk.offset.constantTerm(), high = low;
    for (auto [count, step] : llvm::zip_equal(counts, walk.steps))
      (step.constantTerm() < 0 ? low : high) += step.constantTerm() * (count.constantTerm() - 1);
    return low >= 0 && high < end;
  }

  bool copy(Value source, ArrayRef<Polynomial> counts, Linear from, const Linear &to) {
    TypedAttr number;
    ElementsAttr known;
    if (auto fill = source.getDefiningOp<nd::FillOp>()) {
      from = {0, Polynomials(counts.size())};
      if (matchPattern(fill.getValue(), m_Constant(&number)))
        known = constantOfNumber(number, type.getElementType());
    } else if (isDeep || isa_and_present<nd::ConstantOp, nd::EmptyOp>(source.getDefiningOp())) {
      known = constantOf(source, isDeep);
    }
    if (!known || llvm::is_contained(counts, 0))
      return known != nullptr;
    if (!isWithin(counts, from, known.getNumElements()) ||
        !isWithin(counts, to, type.getNumElements()))
      return false;
    elements.copy(counts, known, from, to);
    return true;
  }

  bool read(Value source, const Access &access) {
    Polynomials own(knownType(source).getShape());
    return knownType(source).hasStaticShape() &&
           copy(source, sizes, Strided{source, 0, own, denseStrides(own)}.address(access),
                {0, denseStrides(sizes)});
  }

  bool place(Value source, ArrayRef<Polynomial> starts) {
    Polynomials own(knownType(source).getShape());
    Linear to{0, denseStrides(sizes)};
    for (auto [start, step] : llvm::zip(starts, to.steps))
      to.offset = to.offset + start * step;
    return knownType(source).hasStaticShape() && copy(source, own, {0, denseStrides(own)}, to);
  }

  RankedTensorType type;
  Polynomials sizes;
  ConstantElements elements;
  bool isDeep;
};

} // namespace

ElementsAttr constantOf(Value tensor, bool isDeep) {
  Operation *op = tensor.getDefiningOp();
  if (auto constant = dyn_cast_if_present<nd::ConstantOp>(op))
    return constant.getElements();
  return op && knownType(tensor).hasStaticShape() ? Mover(tensor, isDeep).run(op) : nullptr;
}

} // namespace quench::plain
