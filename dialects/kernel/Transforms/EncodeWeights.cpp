// Stores a matmul's constant panels of f32 as 16-bit floats, or quantised in groups.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/nd/Transforms/ConstantElements.h"

#include "llvm/Support/Parallel.h"

#include <bit>
#include <cmath>
#include <map>

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_ENCODEWEIGHTS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

uint16_t toBf16(float number) {
  auto bits = std::bit_cast<uint32_t>(number);
  return std::isnan(number) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float fromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

using Group = std::array<float, kGroupTerms>;

/// The nearest of the whole numbers from `-limit` and below `limit`.
float nearest(float number, float limit) {
  constexpr float kNoFraction = 0x1.8p23;
  return std::min(std::max(number, -limit), limit - 1) + kNoFraction - kNoFraction;
}

float inverseOf(float scale) { return std::isnormal(scale) ? 1 / scale : 0; }

/// With four bits, a scale that clips the largest weight a little may suit the rest better. This
/// takes the best of a few, each fitted to its whole numbers by least squares.
float scaleFor(const Group &weights, float limit) {
  float peak = *std::ranges::max_element(weights, {}, [](float x) { return std::abs(x); });
  if (limit > 8 || !std::isnormal(peak))
    return peak / (1 - limit);
  float best = 0, bestGain = -1;
  for (float steps : {7.F, 7.5F, 8.F, 8.4F, 8.8F}) {
    float inverse = -steps / peak, along = 0, length = 0;
    for (float weight : weights) {
      float place = weight * inverse, whole = nearest(place, limit);
      along += place * whole;
      length += whole * whole;
    }
    if (float gain = along * along / (length * steps * steps); gain > bestGain) {
      bestGain = gain;
      best = along / length / inverse;
    }
  }
  return best;
}

/// Panels as `lines` runs of `terms` rows along K, each `width` long.
struct Shape {
  int64_t lines, terms, paddedTerms, width;
  Encoding encoding;

  int64_t floatsPerLine() const { return terms * width; }
  int64_t integersPerLine() const {
    return paddedTerms * width / termsPerStep(encoding) * integersPerStep(encoding);
  }
  auto operator<=>(const Shape &) const = default;
};

struct Encoded {
  ElementsAttr weights, scales;
};

void storeAsFloats(const float *from, Shape shape, uint16_t *to) {
  Encoding encoding = shape.encoding;
  int64_t step = termsPerStep(encoding);
  for (int64_t term = 0; term < shape.terms; ++term)
    for (int64_t column = 0; column < shape.width; ++column, ++from)
      to[(term / step * shape.width + column) * step + term % step] =
          encoding == Encoding::F16 ? std::bit_cast<uint16_t>(static_cast<_Float16>(*from))
                                    : toBf16(*from);
}

void quantize(const float *from, Shape shape, uint8_t *to, uint16_t *scales) {
  Encoding encoding = shape.encoding;
  auto limit = static_cast<float>(zeroPointOf(encoding));
  int64_t step = termsPerStep(encoding), bytes = integersPerStep(encoding);
  for (int64_t first = 0; first < shape.terms; first += kGroupTerms)
    for (int64_t column = 0; column < shape.width; ++column, ++scales) {
      Group weights{};
      for (int64_t term = first; term < std::min(first + kGroupTerms, shape.terms); ++term)
        weights[term - first] = from[term * shape.width + column];
      *scales = toBf16(scaleFor(weights, limit));
      float inverse = inverseOf(fromBf16(*scales));
      for (int64_t term = first; term < first + kGroupTerms; ++term) {
        auto whole = static_cast<int>(nearest(weights[term - first] * inverse, limit) + limit);
        to[(term / step * shape.width + column) * bytes + term % bytes] |=
            whole << term % step / bytes * 4;
      }
    }
}

template <typename Element>
Element *elementsOf(AsmResourceBlob &blob) {
  return reinterpret_cast<Element *>(blob.getMutableData().data());
}

Encoded narrowed(Attribute panels, Shape shape) {
  auto type = RankedTensorType::get(shape.lines * shape.integersPerLine(),
                                    IntegerType::get(panels.getContext(), 16));
  return {nd::computedConstant(type, "narrow", panels, [=](ArrayRef<const char *> data) {
    AsmResourceBlob weights = nd::zerosOf(type);
    for (int64_t line = 0; line < shape.lines; ++line)
      storeAsFloats(reinterpret_cast<const float *>(data[0]) + line * shape.floatsPerLine(), shape,
                    elementsOf<uint16_t>(weights) + line * shape.integersPerLine());
    return weights;
  })};
}

Encoded quantized(const float *from, Shape shape, Builder b) {
  if (!std::all_of(from, from + shape.lines * shape.floatsPerLine(),
                   [](float x) { return std::abs(x) < 0x1p126; }))
    return {};
  int64_t groups = shape.paddedTerms * shape.width / kGroupTerms;
  auto weightsType = RankedTensorType::get(shape.lines * shape.integersPerLine(), b.getI8Type());
  auto scalesType = RankedTensorType::get(shape.lines * groups, b.getI16Type());
  AsmResourceBlob weights = nd::zerosOf(weightsType), scales = nd::zerosOf(scalesType);
  llvm::parallelFor(0, shape.lines, [&](size_t line) {
    quantize(from + line * shape.floatsPerLine(), shape,
             elementsOf<uint8_t>(weights) + line * shape.integersPerLine(),
             elementsOf<uint16_t>(scales) + line * groups);
  });
  return {DenseResourceElementsAttr::get(weightsType, "quantized", std::move(weights)),
          DenseResourceElementsAttr::get(scalesType, "scales", std::move(scales))};
}

/// Gives nothing if the weights are to stay as they are.
std::optional<Shape> shapeOf(const Stage &stage) {
  ElementsAttr panels = constantElementsOf(stage.right);
  const Polynomials &sizes = stage.right.sizes;
  if (!panels || stage.panelWidth < 2 || stage.right.strides != denseStrides(sizes) ||
      panels.getNumElements() == 0 || product(sizes) != panels.getNumElements())
    return std::nullopt;
  Encoding encoding = *stage.encoding;
  int64_t terms = sizes.end()[-2].constantTerm();
  auto padded = static_cast<int64_t>(
      llvm::alignTo(terms, hasScales(encoding) ? kGroupTerms : termsPerStep(encoding)));
  if (2 * padded > 3 * terms)
    return std::nullopt;
  return Shape{product(ArrayRef(sizes).drop_back(2)).constantTerm(), terms, padded,
               stage.panelWidth, encoding};
}

struct EncodeWeights : impl::EncodeWeightsBase<EncodeWeights> {
  /// Quantising cannot be deferred, as it may fail.
  void encodeAll(ArrayRef<StageOp> stages) {
    SetVector<Attribute> toQuantize;
    for (StageOp op : stages) {
      Symbols symbols;
      Stage stage = Stage::read(op, symbols);
      std::optional<Shape> shape = shapeOf(stage);
      if (!shape)
        continue;
      Attribute panels = constantElementsOf(stage.right);
      Encoded &result = encoded[panels][*shape];
      if (hasScales(shape->encoding))
        toQuantize.insert(panels);
      else if (!result.weights)
        result = narrowed(panels, *shape);
    }
    nd::forElements(toQuantize.getArrayRef(), [&](Attribute panels, ArrayRef<char> data) {
      for (auto &[shape, result] : encoded[panels])
        if (hasScales(shape.encoding))
          result = quantized(reinterpret_cast<const float *>(data.data()), shape,
                             Builder(&getContext()));
    });
  }

  /// Gives false if the weights are to stay as they are.
  bool encodeRight(Stage &stage, ImplicitLocOpBuilder &host) {
    std::optional<Shape> shape = shapeOf(stage);
    Encoded result = shape ? encoded[constantElementsOf(stage.right)][*shape] : Encoded();
    if (!result.weights)
      return false;
    Polynomials sizes = stage.right.sizes;
    Encoding encoding = shape->encoding;
    auto constant = [&](ElementsAttr elements) -> Strided {
      auto type =
          host.getType<nd::TensorType>(elements.getNumElements(), elements.getElementType());
      return {host.create<nd::ConstantOp>(type, elements), 0, sizes, denseStrides(sizes)};
    };
    if (hasScales(encoding)) {
      sizes.end()[-2] = shape->paddedTerms / kGroupTerms;
      stage.scales = constant(result.scales);
    }
    sizes.end()[-2] = shape->paddedTerms / termsPerStep(encoding);
    sizes.push_back(integersPerStep(encoding));
    stage.right = constant(result.weights);
    return true;
  }

  void runOnOperation() override {
    SmallVector<StageOp> stages;
    getOperation().walk([&](StageOp op) {
      if (op.getEncoding() && !op.getStoredEncoding())
        stages.push_back(op);
    });
    encodeAll(stages);
    for (StageOp op : stages) {
      Symbols symbols;
      Stage stage = Stage::read(op, symbols);
      Value wide = stage.right.handle;
      ImplicitLocOpBuilder host(op.getLoc(), op->getParentOfType<LaunchOp>());
      if (!encodeRight(stage, host))
        stage.encoding.reset();
      stage.replace(op, symbols);
      if (wide.use_empty() && wide.getDefiningOp<nd::ConstantOp>())
        wide.getDefiningOp()->erase();
    }
    encoded.clear();
  }

  DenseMap<Attribute, std::map<Shape, Encoded>> encoded;
};

} // namespace
} // namespace quench::kernel
