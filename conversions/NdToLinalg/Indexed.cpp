// Lowers gathers and scatters. Indices that only count along loops become plain strides, so that
// whole rows move as vectors.
#include "conversions/NdToLinalg/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::lowering {

/// Shorter rows are written faster element by element.
constexpr int64_t kMinVectorRow = 8;

std::optional<Linear> Lowering::counterOf(Value index, const Access &access) {
  Operation *op = index.getDefiningOp();
  if (auto view = dyn_cast_if_present<nd::ViewOp>(op))
    return counterOf(view.getSource(),
                     access.through(view.getMap(), polynomials(view.getSymbols())));
  if (auto same = dyn_cast_if_present<nd::CastOp>(op))
    return counterOf(same.getSource(), access);
  if (isa_and_present<nd::IotaOp>(op) && kernel::isComputedAtUse(op))
    return access.indices[0];
  return std::nullopt;
}

Term Lowering::expressIndexed(Value tensor, ValueRange indices, const Access &access,
                              Expression &expression) {
  Strided strided = memory.at(tensor);
  Term term{Term::Gather, nd::typeOf(tensor).getElementType(), strided.handle, {strided.offset}};
  std::optional<Linear> counted;
  for (auto [index, stride] : llvm::zip_equal(indices, strided.strides)) {
    if (std::optional<Linear> counter = counterOf(index, access)) {
      counted = counted.value_or(Linear{0, Polynomials(access.loops)});
      counted->add(*counter, stride);
      continue;
    }
    term.operands.push_back(express(index, access, expression));
    term.strides.push_back(stride);
  }
  if (counted) {
    term.operands.push_back(expression.nest.add({Term::Index, b.getI64Type(), nullptr, *counted}));
    term.strides.push_back(1);
  }
  return term;
}

void Lowering::lowerScatter(nd::ScatterOp op) {
  Strided target = memory.at(op.getTarget());
  Expression expression{{sizesOf(op.getSource())}};
  LoopNest &nest = expression.nest;
  Access all = Access::identity(nest.sizes.size());
  Term write = expressIndexed(op.getTarget(), op.getIndices(), all, expression);

  // A row is made of the last loops, each of which alone counts along a dimension of the target,
  // and moves no other index.
  std::vector<Polynomials> walks = nest.walks();
  auto strideAlong = [&](size_t loop) -> std::optional<Polynomial> {
    for (auto [index, step] : llvm::zip_equal(op.getIndices(), target.strides))
      if (std::optional<Linear> counter = counterOf(index, all);
          counter && counter->steps == all.indices[loop].steps)
        return step;
    return std::nullopt;
  };
  Polynomials rowStrides;
  for (size_t loop = all.loops; loop-- > 0 && !onGpu;) {
    std::optional<Polynomial> stride = strideAlong(loop);
    if (nest.sizes[loop] == 1)
      stride = 1;
    else if (!stride || llvm::any_of(llvm::drop_end(write.operands),
                                     [&](size_t index) { return walks[index][loop] != 0; }))
      break;
    rowStrides.push_back(*stride);
  }
  if (product(ArrayRef(nest.sizes).take_back(rowStrides.size())).constant().value_or(INT64_MAX) <
      kMinVectorRow)
    rowStrides.clear();
  // The first loops that count along a dimension are a batch of scatters, which never meet.
  Polynomials strides = rowStrides;
  size_t batchLoops = 0;
  for (; !onGpu && batchLoops + rowStrides.size() + 1 < all.loops && strideAlong(batchLoops);
       ++batchLoops)
    strides.push_back(*strideAlong(batchLoops));

  write.kind = Term::Scatter;
  write.function = op.getReduction() ? functionOf(*op.getReduction()) : nd::Function::Cast;
  write.operands.push_back(express(op.getSource(), all, expression));
  nest.add(std::move(write));
  nest.target = target.handle;
  nest.address = {0, Polynomials(nest.sizes.size())};
  refuseLongLoop(product(nest.sizes));
  if (llvm::is_contained(nest.sizes, 0))
    return;
  storePaddings(nest);
  auto scatter = [&](bool isShared) {
    addStage(nest, kernel::StageKind::Scatter, [&](kernel::Stage &stage) {
      stage.reducedLoops = stage.sizes.size() - (isShared ? batchLoops : 0);
      stage.injectiveLoops = isShared ? std::ssize(rowStrides) : 0;
    });
  };
  if (!hasDynamicStrides({.strides = strides}) && !llvm::is_contained(strides, 0))
    return scatter(/*isShared=*/true);

  // In a target that is a broadcast, the elements of a row or a batch share their address.
  Value isBroadcast = b.create<arith::ConstantIntOp>(0, 1);
  for (Value stride : symbols.emit(b, strides))
    isBroadcast = b.createOrFold<arith::OrIOp>(
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, stride, symbols.emit(b, 0)),
        isBroadcast);
  auto branch = b.create<scf::IfOp>(isBroadcast, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scatter(/*isShared=*/false);
  b.setInsertionPointToStart(branch.elseBlock());
  scatter(/*isShared=*/true);
}

} // namespace quench::lowering
