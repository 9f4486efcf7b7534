#include "conversions/NdToPlain/Strides.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench::plain {

using Predicate = arith::CmpIPredicate;

/// For each dimension, how many elements one step along it passes.
static Values countsWithin(PlainBuilder &b, ValueRange sizes) {
  return llvm::map_to_vector(llvm::seq(sizes.size()),
                             [&](size_t d) { return b.product(sizes.drop_front(d + 1)); });
}

Value allowsView(PlainBuilder &b, ValueRange sizes, ValueRange strides, ValueRange newSizes) {
  Values counts = countsWithin(b, sizes), newCounts = countsWithin(b, newSizes);
  Value allows = b.truth(true), next = b.integer(1);
  for (size_t d : llvm::reverse(llvm::seq(sizes.size()))) {
    // Where the memory has a break, a new dimension must start.
    Value isUnit = b.is(sizes[d], 1);
    Value fits =
        b.either(b.either(isUnit, b.is(counts[d], 1)), b.compare(Predicate::eq, strides[d], next));
    for (Value count : newCounts)
      fits = b.either(fits, b.compare(Predicate::eq, count, counts[d]));
    allows = b.both(allows, fits);
    next = b.select(isUnit, next, b.mul(strides[d], sizes[d]));
  }
  return b.either(allows, b.is(b.product(sizes), 0));
}

Values reshapedStrides(PlainBuilder &b, ValueRange sizes, ValueRange strides, ValueRange newSizes) {
  return llvm::map_to_vector(countsWithin(b, newSizes), [&](Value position) {
    Value address = b.integer(0);
    for (auto [size, stride] : llvm::reverse(llvm::zip_equal(sizes, strides))) {
      Value divisor = b.max(size, b.integer(1));
      Value rest = b.createOrFold<arith::DivUIOp>(position, divisor);
      address = b.add(address, b.mul(b.sub(position, b.mul(rest, divisor)), stride));
      position = rest;
    }
    return address;
  });
}

Value isContiguous(PlainBuilder &b, ValueRange sizes, ValueRange strides) {
  Value holds = b.truth(true);
  for (auto [size, stride, count] : llvm::zip_equal(sizes, strides, countsWithin(b, sizes)))
    holds = b.both(holds, b.either(b.is(size, 1), b.compare(Predicate::eq, stride, count)));
  return b.either(holds, b.is(b.product(sizes), 0));
}

bool isReturned(nd::StrideOp op) {
  SetVector<Operation *> reached;
  reached.insert(op);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *user = reached[next];
    if (isa<func::ReturnOp>(user))
      return true;
    for (Value result : (isa<scf::YieldOp>(user) ? user->getParentOp() : user)->getResults())
      if (!nd::isTensor(result) && !isa<nd::LoadOp>(user))
        reached.insert_range(result.getUsers());
  }
  return false;
}

bool keepsOrder(const Access &access, ValueRange sizes) {
  std::optional<std::pair<size_t, int64_t>> last;
  for (auto [d, size] : llvm::enumerate(sizes)) {
    const auto *walked =
        llvm::find_if(access.indices, [&, d = d](const Linear &at) { return at.steps[d] != 0; });
    if (walked == access.indices.end() || isOneInteger(size))
      continue;
    std::pair<size_t, int64_t> place(walked - access.indices.begin(),
                                     -walked->steps[d].constant().value_or(0));
    if (last && (place <= *last || (place.first == last->first && place.second == 0)))
      return false;
    last = place;
  }
  return true;
}

} // namespace quench::plain
