// Lowers nd.contract, with the elementwise work that follows it as the stage's epilogue.
#include "conversions/NdToLinalg/Lowering.h"

using namespace mlir;

namespace quench::lowering {

/// Gives both the constant size, if only one has it. The right operand may be packed by its own.
static void unify(Polynomial &size, Polynomial &right) {
  if (right.constant())
    size = right;
  right = size;
}

/// Whether the target's rows are neighbours, and not its columns. A CPU's epilogue would scatter
/// each vector, which takes longer than a stage of its own takes to transpose the sums.
static bool liesAcrossTiles(const LoopNest &nest, size_t batch) {
  constexpr int64_t kMinSize = 16;
  auto isLong = [&](size_t loop) {
    return nest.sizes[loop].constant().value_or(kMinSize) >= kMinSize;
  };
  size_t n = nest.sizes.size() - 1;
  return n > batch && nest.address.steps[n] != 1 && nest.address.steps[n - 1] == 1 && isLong(n) &&
         isLong(n - 1);
}

void Lowering::writeMatmul(Expression expression) {
  nd::ContractOp op = expression.matmul;
  LoopNest &nest = expression.nest;
  nest.sizes = sizesOf(op);
  // The consumer sees the result permuted, and its loops are permuted back to the matmul's.
  for (Linear *address : nest.addresses()) {
    Polynomials steps(nest.sizes.size());
    for (auto [step, index] : llvm::zip(steps, expression.inMatmul.indices))
      for (auto [walks, old] : llvm::zip(index.steps, address->steps))
        step = step + walks * old;
    address->steps = steps;
  }

  if (!onGpu && liesAcrossTiles(nest, op.getBatch())) {
    auto term =
        llvm::find_if(nest.terms, [](const Term &each) { return each.kind == Term::Matmul; });
    Strided sums = allocate(term->element, nest.sizes);
    write({{nest.sizes, {*term}}, op, Access::identity(nest.sizes.size())}, sums.handle,
          sums.address());
    *term = {Term::Load, term->element, sums.handle, sums.address()};
    expression.matmul = nullptr;
    Value target = nest.target;
    Linear address = nest.address;
    return write(std::move(expression), target, address);
  }

  Strided left = memory.at(op.getLeft()), right = memory.at(op.getRight());
  size_t batch = op.getBatch(), n = nest.sizes.size() - 1, k = left.sizes.size() - n;
  bool isOfBytes = op.getType().getElementType().isInteger();
  if (isOfBytes && left.strides.back() != 1) {
    Strided copy = allocate(op.getLeft().getType().getElementType(), left.sizes);
    write(expressionOf(op.getLeft()), copy.handle, copy.address());
    left = copy;
  }
  for (size_t d = 0; d < batch; ++d)
    unify(nest.sizes[d], right.sizes[d]);
  for (size_t d = 0; d < k; ++d)
    unify(left.sizes[n + d], right.sizes[batch + d]);
  unify(nest.sizes.back(), right.sizes.back());
  std::copy_n(nest.sizes.begin(), n, left.sizes.begin());

  inBands(nest, &left, ascending(batch, n), [&] {
    // K is walked in the order in which the left operand lies in memory.
    Order order = isOfBytes ? ascending(0, k)
                            : kernel::orderOf(ArrayRef(left.strides).drop_front(n), symbols);
    auto reorder = [&](Polynomials &list, size_t first) {
      Polynomials old = list;
      for (auto [position, loop] : llvm::enumerate(order))
        list[first + position] = old[first + loop];
    };
    reorder(left.sizes, n);
    reorder(left.strides, n);
    reorder(right.sizes, batch);
    reorder(right.strides, batch);
    addStage(nest, kernel::StageKind::Matmul, [&](kernel::Stage &stage) {
      stage.left = left;
      stage.right = right;
      stage.batchLoops = batch;
      if (auto allowed = op->getAttrOfType<kernel::EncodingAttr>(kernel::kEncodingAttribute))
        stage.encoding = allowed.getValue();
    });
  });
}

} // namespace quench::lowering
