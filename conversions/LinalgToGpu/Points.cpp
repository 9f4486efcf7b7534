#include "conversions/LinalgToGpu/Points.h"

using namespace mlir;

namespace quench::grid {

Points::Points(GridCode &code, linalg::GenericOp op, bool usesVectors, ArrayRef<size_t> wanted)
    : op(op), given(op.getInputs().size()), code(code),
      order(wanted.empty() ? llvm::to_vector(llvm::seq<size_t>(op.getNumLoops()))
                           : llvm::to_vector(wanted)),
      loop(order.back()) {
  for (Value operand : op.getOperands()) {
    bool spansAll = operand.getDefiningOp<memref::ReinterpretCastOp>() &&
                    cast<MemRefType>(operand.getType()).getRank() == op.getNumLoops();
    views.push_back(spansAll ? code.viewOf(operand) : View());
    if (spansAll)
      sizes = views.back().sizes;
  }
  // Each lane has a copy of the body.
  constexpr int64_t kMaxWidth = 8, kMaxOperations = 1024;
  auto operations = static_cast<int64_t>(op.getBody()->getOperations().size());
  for (width = usesVectors && !op.getOutputs().empty() ? kMaxWidth : 1; width > 1; width /= 2) {
    int64_t widest = 0;
    for (const View &view : views)
      if (view.flat && accessOf(view, width) == Vector)
        widest = std::max(widest, bytesOf(view.element));
    if (widest > 0 && widest * width <= kVectorBytes && operations * width <= kMaxOperations &&
        getConstantIntValue(sizes[loop]).value_or(0) % width == 0)
      break;
  }
}

/// A stride that only the run knows is taken to be 1, unless another is.
Points::Access Points::accessOf(const View &view, int64_t count) const {
  std::optional<int64_t> stride = getConstantIntValue(view.strides[loop]);
  if (count == 1 || stride == 0)
    return Same;
  bool isAligned = getConstantIntValue(view.offset).value_or(0) % count == 0;
  for (auto [other, step] : llvm::enumerate(view.strides))
    isAligned &= other == loop || getConstantIntValue(step).value_or(0) % count == 0;
  return isAligned && stride.value_or(1) == 1 ? Vector : Single;
}

Value Points::suits() const {
  Value all = code.truth(true);
  Values multiples{sizes[loop]};
  for (const View &view : views) {
    if (!view.flat || accessOf(view, width) != Vector)
      continue;
    all = code.both(all, code.isEqual(view.strides[loop], 1));
    multiples.append({code.startOf(view), view.offset});
    for (auto [other, stride] : llvm::enumerate(view.strides))
      if (other != loop)
        multiples.push_back(stride);
  }
  return code.both(all, code.areMultiples(multiples, width));
}

Values Points::sizesFrom(size_t first) const {
  return llvm::map_to_vector<6>(llvm::drop_begin(order, first),
                                [&](size_t each) { return sizes[each]; });
}

Value Points::countFrom(size_t first) const {
  return code.divide(code.product(sizesFrom(first)), code.index(width));
}

Values Points::indicesAt(ValueRange outer, Value run) const {
  Values inOrder = outer, indices(sizes.size());
  inOrder.append(code.delinearize(code.multiply(run, code.index(width)), sizesFrom(outer.size())));
  for (auto [each, index] : llvm::zip_equal(order, inOrder))
    indices[each] = index;
  return indices;
}

/// One for each lane, unless a single access serves them all.
Values Points::pointers(const View &view, const Values &indices) const {
  Value first = code.address(view, indices);
  Values all;
  for (int64_t lane = 0; lane < (accessOf(view, width) == Single ? width : 1); ++lane)
    all.push_back(
        code.pointer(view, code.add(first, code.multiply(view.strides[loop], code.index(lane)))));
  return all;
}

SmallVector<Lanes> Points::evaluate(const Values &indices, ValueRange wanted) const {
  if (wanted.empty())
    wanted = op.getBody()->getTerminator()->getOperands();
  SmallVector<Lanes> inputs = given, results(wanted.size());
  for (int64_t lane = 0; lane < width; ++lane) {
    auto input = [&](unsigned number) {
      Lanes &lanes = inputs[number];
      if (const View &view = views[number]; lanes.empty())
        for (Value pointer : pointers(view, indices))
          lanes.append(
              code.load(pointer, view.element, accessOf(view, width) == Vector ? width : 1));
      return lanes[lanes.size() > 1 ? lane : 0];
    };
    Values point = indices;
    point[loop] = code.add(point[loop], code.index(lane));
    for (auto [lanes, value] :
         llvm::zip_equal(results, code.inlined(*op.getBody(), wanted, input, point)))
      lanes.push_back(value);
  }
  return results;
}

void Points::store(ArrayRef<Lanes> results, const Values &indices) const {
  for (auto [lanes, view] : llvm::zip_equal(results, ArrayRef(views).drop_front(given.size()))) {
    Values targets = pointers(view, indices);
    if (accessOf(view, width) == Vector)
      code.store(lanes, targets[0]);
    else
      for (auto [value, target] : llvm::zip(lanes, targets))
        code.store(value, target);
  }
}

} // namespace quench::grid
