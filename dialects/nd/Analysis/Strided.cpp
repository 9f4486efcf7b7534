#include "dialects/nd/Analysis/Strided.h"

using namespace mlir;

namespace quench {

Access Access::identity(size_t rank) {
  Access access{rank, SmallVector<Linear, 4>(rank, {0, Polynomials(rank)})};
  for (size_t d = 0; d < rank; ++d)
    access.indices[d].steps[d] = 1;
  return access;
}

static Linear evaluate(AffineExpr expression, const Access &access, ArrayRef<Polynomial> symbols) {
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return access.indices[dimension.getPosition()];
  Linear result{0, Polynomials(access.loops)};
  if (auto constant = dyn_cast<AffineConstantExpr>(expression)) {
    result.offset = constant.getValue();
  } else if (auto symbol = dyn_cast<AffineSymbolExpr>(expression)) {
    result.offset = symbols[symbol.getPosition()];
  } else {
    auto binary = cast<AffineBinaryOpExpr>(expression);
    Linear left = evaluate(binary.getLHS(), access, symbols);
    Linear right = evaluate(binary.getRHS(), access, symbols);
    if (binary.getKind() == AffineExprKind::Add) {
      result = left;
      result.add(right, 1);
    } else if (binary.getRHS().isSymbolicOrConstant()) {
      result.add(left, right.offset);
    } else {
      result.add(right, left.offset);
    }
  }
  return result;
}

Access Access::through(AffineMap map, ArrayRef<Polynomial> symbols) const {
  Access result{loops};
  for (AffineExpr expression : map.getResults())
    result.indices.push_back(evaluate(expression, *this, symbols));
  return result;
}

Linear Strided::address(const Access &access) const {
  Linear result{offset, Polynomials(access.loops)};
  for (auto [index, stride] : llvm::zip_equal(access.indices, strides))
    result.add(index, stride);
  return result;
}

std::optional<Polynomials> Strided::stridesFor(ArrayRef<Polynomial> newSizes) const {
  Polynomials runs = sizes, result(newSizes.size(), 1);
  Linear walk = address();
  regroup(runs, &walk, ascending(0, sizes.size()));
  size_t next = newSizes.size();
  for (size_t run = runs.size(); run-- > 0;) {
    Polynomial taken = 1;
    // The outermost run takes whatever is left, as the element counts are known to be equal.
    while (next > 0 && (run == 0 || taken != runs[run])) {
      result[--next] = taken * walk.steps[run];
      taken = taken * newSizes[next];
    }
    if (run > 0 && taken != runs[run])
      return std::nullopt;
  }
  return result;
}

Polynomials denseStrides(ArrayRef<Polynomial> sizes, ArrayRef<unsigned> order) {
  Polynomials strides(sizes.size());
  Polynomial stride = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    size_t dimension = order.empty() ? i : order[i];
    strides[dimension] = stride;
    stride = stride * sizes[dimension];
  }
  return strides;
}

SmallVector<int64_t> regroup(Polynomials &sizes, ArrayRef<Linear *> functions,
                             ArrayRef<Order> groups) {
  Polynomials merged;
  SmallVector<std::optional<unsigned>> innermost; // The old loop whose steps each new one has.
  SmallVector<int64_t> counts;
  for (const Order &group : groups) {
    size_t first = merged.size();
    for (unsigned loop : group) {
      if (sizes[loop] == 1)
        continue;
      if (merged.size() > first && llvm::all_of(functions, [&](Linear *function) {
            return function->steps[*innermost.back()] == function->steps[loop] * sizes[loop];
          })) {
        merged.back() = merged.back() * sizes[loop];
        innermost.back() = loop;
      } else {
        merged.push_back(sizes[loop]);
        innermost.push_back(loop);
      }
    }
    if (merged.size() == first) {
      merged.push_back(1);
      innermost.emplace_back();
    }
    counts.push_back(static_cast<int64_t>(merged.size() - first));
  }
  for (Linear *function : functions)
    function->steps = llvm::map_to_vector<4>(innermost, [&](std::optional<unsigned> loop) {
      return loop ? function->steps[*loop] : Polynomial();
    });
  sizes = merged;
  return counts;
}

} // namespace quench
