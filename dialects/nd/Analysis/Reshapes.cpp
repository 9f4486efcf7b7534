#include "dialects/nd/Analysis/Reshapes.h"

using namespace mlir;

namespace quench::nd {

std::optional<Polynomials> sizesOf(Value tensor, Symbols &symbols) {
  auto op = tensor.getDefiningOp<SizedOp>();
  if (!op && !typeOf(tensor).hasStaticShape())
    return std::nullopt;
  Polynomials sizes;
  size_t dynamic = 0;
  for (int64_t size : typeOf(tensor).getShape())
    sizes.push_back(ShapedType::isDynamic(size) ? symbols.of(op.getSizes()[dynamic++]) : size);
  return sizes;
}

SmallVector<Run> runsOf(ArrayRef<Polynomial> from, ArrayRef<Polynomial> to) {
  SmallVector<Run> runs(1);
  size_t taken = 0;
  auto takeUpTo = [&](size_t end) {
    for (; taken < end; ++taken)
      if (to[taken] != 1)
        runs.back().to.push_back(taken);
  };
  for (size_t d = 0; d < from.size(); ++d) {
    if (from[d] == 1)
      continue;
    runs.back().from.push_back(d);
    Polynomial count = product(from.take_front(d + 1));
    for (size_t end = taken + 1; end <= to.size() && count != 0; ++end)
      if (product(to.take_front(end)) == count) {
        takeUpTo(end);
        runs.emplace_back();
        break;
      }
  }
  takeUpTo(to.size());
  return runs;
}

bool isOneToOne(ViewOp view) {
  Symbols symbols;
  std::optional<Polynomials> source = sizesOf(view.getSource(), symbols);
  if (!source)
    return false;
  Polynomials sizes = sizesOf(view, symbols).value();
  for (auto [index, size] : llvm::zip(view.getMap().getResults(), *source)) {
    auto dimension = dyn_cast<AffineDimExpr>(index);
    if (size != (dimension ? std::exchange(sizes[dimension.getPosition()], 1) : 1))
      return false;
  }
  return llvm::all_of(sizes, [](const Polynomial &size) { return size == 1; });
}

} // namespace quench::nd
