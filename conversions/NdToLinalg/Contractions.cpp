// Prepares a contraction's operands. The right one is cut into panels of a register tile's width,
// each of which the kernel then reads straight through. Weights are packed at compile time.
#include "conversions/NdToLinalg/Lowering.h"
#include "dialects/nd/Transforms/ConstantElements.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::lowering {

/// Leaves only the first byte of each step along this dimension, and gives the old stride.
static Polynomial inSteps(Strided &bytes, size_t dimension) {
  bytes.sizes[dimension] = bytes.sizes[dimension].constantTerm() / kBytesPerStep;
  return std::exchange(bytes.strides[dimension], bytes.strides[dimension] * kBytesPerStep);
}

/// `right` is indexed by the batch, the depth and the column.
Strided Lowering::pack(Strided right, size_t batch, int64_t width) {
  Type element = nd::typeOf(right.handle).getElementType();
  // The bytes of one step lie together, where one float would.
  int64_t together = element.isInteger(8) ? kBytesPerStep : 1;
  Polynomial withinStep = together > 1 ? inSteps(right, right.sizes.size() - 2) : 0;
  Polynomial columns = right.sizes.back();
  auto panelsIn = [&](const Polynomial &count) {
    return symbols.of(
        b.createOrFold<arith::DivUIOp>(symbols.emit(b, count), symbols.emit(b, width)));
  };
  Polynomial full = panelsIn(columns), all = panelsIn(columns + width - 1);

  // Both sides are walked by the batch, the panel, the depth and the column within the panel.
  Strided source = right;
  source.sizes.back() = width;
  source.sizes.insert(source.sizes.begin() + batch, all);
  source.strides.insert(source.strides.begin() + batch, right.strides.back() * width);
  Strided target{nullptr, 0, source.sizes, denseStrides(source.sizes)};
  for (Polynomial &stride : target.strides)
    stride = stride * together;
  auto part = [&](Strided whole, const Polynomial &firstPanel, const Polynomial &panels,
                  const Polynomial &firstColumn, const Polynomial &count) {
    whole.offset =
        whole.offset + firstPanel * whole.strides[batch] + firstColumn * whole.strides.back();
    whole.sizes[batch] = panels;
    whole.sizes.back() = count;
    return whole;
  };
  Polynomial rest = columns - full * width;
  auto forParts = [&](function_ref<void(const Strided &, const Strided &)> copy) {
    Strided from = source, to = target;
    for (int64_t byte = 0; byte < together; ++byte) {
      copy(part(from, 0, full, 0, width), part(to, 0, full, 0, width));
      copy(part(from, full, all - full, 0, rest), part(to, full, all - full, 0, rest));
      from.offset = from.offset + withinStep;
      to.offset = to.offset + 1;
    }
  };

  if (ElementsAttr saved = constantElementsOf(right)) {
    std::vector<Polynomial> layout{source.offset, columns, static_cast<int64_t>(batch), withinStep};
    llvm::append_range(layout, llvm::concat<Polynomial>(source.sizes, source.strides));
    ElementsAttr &panels = packed[{saved.getAsOpaquePointer(), layout}];
    int64_t count = product(target.sizes).constantTerm() * together;
    if (!panels) {
      ConstantElements elements(RankedTensorType::get(count, element));
      forParts([&](const Strided &from, const Strided &to) {
        elements.copy(from.sizes, saved, from.address(), to.address());
      });
      panels = elements.finish("panels");
    }
    target.handle = b.create<nd::ConstantOp>(b.getType<nd::TensorType>(count, element), panels);
    return target;
  }
  if (onGpu) // Its tiles pass through shared memory anyway, and it tests for the last column.
    return source;

  target.handle = allocate(element, {product(target.sizes) * together}).handle;
  forParts([&](const Strided &from, const Strided &to) {
    write(loadOf(from, Access::identity(from.sizes.size()), from.sizes), to.handle, to.address());
  });
  // The padding's products are dropped, but subnormal garbage would make them slow.
  fill(symbols.emit(b, 0), part(target, full, all - full, rest, width - rest));
  return target;
}

void Lowering::writeContraction(Expression expression) {
  nd::ContractOp op = expression.contraction;
  Kernel &kernel = expression.kernel;
  kernel.sizes = sizesOf(op);
  // The consumer sees the product permuted, and its loops are permuted back to the product's.
  for (Linear *function : kernel.functions()) {
    Polynomials steps(kernel.sizes.size());
    for (auto [step, index] : llvm::zip(steps, expression.product.indices))
      for (auto [walks, old] : llvm::zip(index.steps, function->steps))
        step = step + walks * old;
    function->steps = steps;
  }

  // The depth is walked in the order in which the left operand lies in memory.
  Strided left = memory.at(op.getLeft()), right = memory.at(op.getRight());
  size_t batch = op.getBatch(), outer = kernel.sizes.size() - 1;
  bool isOfBytes = op.getType().getElementType().isInteger();
  if (isOfBytes && left.strides.back() != 1) {
    Strided copy = allocate(op.getLeft().getType().getElementType(), left.sizes);
    write(expressionOf(op.getLeft()), copy.handle, copy.address());
    left = copy;
  }
  Order order =
      isOfBytes ? ascending(0, op.getDepth()) : orderOf(ArrayRef(left.strides).drop_front(outer));
  auto reorder = [&](Polynomials &list, size_t first) {
    Polynomials old = list;
    for (auto [place, loop] : llvm::enumerate(order))
      list[first + place] = old[first + loop];
  };
  reorder(left.sizes, outer);
  reorder(left.strides, outer);
  reorder(right.sizes, batch);
  reorder(right.strides, batch);
  for (size_t d = 0; d < order.size(); ++d)
    if (right.sizes[batch + d].constant())
      left.sizes[outer + d] = right.sizes[batch + d];

  if (isOfBytes)
    inSteps(left, left.sizes.size() - 1);

  int64_t width = onGpu ? rt::kGpuPanelWidth
                        : cpu.panelWidth(op.getType().getElementTypeBitWidth() / 8,
                                         kernel.sizes.back().constant());
  auto inTiles = [&] {
    kernels.add({.kind = Stage::Product,
                 .kernel = kernel,
                 .order = ascending(0, kernel.sizes.size()),
                 .operands = {left, batch, outer - batch, pack(right, batch, width)}});
  };
  // Packing at run time takes longer than multiplying a single row.
  Polynomial rows = product(ArrayRef(left.sizes).slice(batch, outer - batch));
  if (onGpu || isOfBytes || constantElementsOf(right) || (rows.constant() && rows != 1))
    return inTiles();
  if (rows == 1)
    return writeSingleRow(kernel, left, right, batch);
  auto branch = b.create<scf::IfOp>(
      b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, symbols.emit(b, rows), symbols.emit(b, 1)),
      /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.elseBlock());
  inTiles();
  b.setInsertionPointToStart(branch.thenBlock());
  writeSingleRow(kernel, left, right, batch);
}

/// Reduces over the depth with the right operand where it lies, then runs the epilogue.
void Lowering::writeSingleRow(Kernel epilogue, const Strided &left, const Strided &right,
                              size_t batch) {
  size_t column = epilogue.sizes.size() - 1;
  std::fill(epilogue.sizes.begin() + batch, epilogue.sizes.begin() + column, 1);
  Linear inLeft = left.address(), inRight = right.address();
  inLeft.steps.insert(inLeft.steps.begin() + column, 0);
  std::fill(inLeft.steps.begin() + batch, inLeft.steps.begin() + column, 0);
  std::rotate(inRight.steps.begin() + batch, inRight.steps.end() - 1, inRight.steps.end());
  inRight.steps.insert(inRight.steps.begin() + batch, column - batch, 0);

  Type element = nd::typeOf(left.handle).getElementType();
  Expression products{{epilogue.sizes,
                       {{Term::Load, element, right.handle, inRight},
                        {Term::Load, element, left.handle, inLeft},
                        {Term::Map, element, nullptr, {}, nd::Function::Mul, {0, 1}}}}};
  llvm::append_range(products.kernel.sizes, ArrayRef(left.sizes).drop_front(column));
  bool isPlain = epilogue.terms.size() == 1;
  Strided sums = isPlain ? Strided{epilogue.target, epilogue.place.offset, epilogue.sizes,
                                   epilogue.place.steps}
                         : allocate(element, epilogue.sizes);
  reduce(std::move(products), nd::Reduction::Sum, std::ssize(epilogue.sizes),
         [&](const Order &) { return sums; });
  if (isPlain)
    return;
  for (Term &term : epilogue.terms)
    if (term.kind == Term::Product)
      term = {Term::Load, element, sums.handle, sums.address()};
  write({epilogue}, epilogue.target, epilogue.place);
}

} // namespace quench::lowering
