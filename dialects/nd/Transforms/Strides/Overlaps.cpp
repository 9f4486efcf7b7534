#include "dialects/nd/Transforms/Strides/Overlaps.h"

#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/nd/IR/StrideRules.h"
#include "dialects/nd/Transforms/Strides/Aliases.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

using namespace mlir;

namespace quench {

static Value boxed(ImplicitLocOpBuilder &b, Value tensor) {
  nd::TensorType type = nd::typeOf(tensor);
  return b.create<rt::BoxOp>(tensor, QUENCH_TENSOR,
                             runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()));
}

void checkOverlaps(ModuleOp module) {
  SmallVector<nd::MapOp> marks;
  module.walk([&](nd::MapOp map) {
    if (map->hasAttr(nd::kApartAttribute))
      marks.push_back(map);
  });
  if (marks.empty())
    return;
  AliasGroups groups(module);
  DominanceInfo dominance;
  auto isNewer = [&](Value base, Value other) {
    return nd::isNewTensor(base.getDefiningOp()) &&
           dominance.properlyDominates(other, base.getDefiningOp());
  };
  SmallVector<std::pair<nd::MapOp, Value>> checks;
  for (nd::MapOp mark : marks) {
    Value target = mark.getInputs().front();
    for (Value input : mark.getInputs().drop_front().drop_back())
      if (groups.of(input) == groups.of(target) && !isNewer(baseOf(input), baseOf(target)) &&
          !isNewer(baseOf(target), baseOf(input)))
        checks.emplace_back(mark, input);
  }
  for (auto [mark, input] : checks) {
    ImplicitLocOpBuilder b(mark.getLoc(), mark);
    SmallVector<Value> boxes{boxed(b, mark.getInputs().front()), boxed(b, input)};
    b.create<rt::CallOp>(Type(), "check_overlap", boxes, /*pure=*/false);
  }
  for (nd::MapOp mark : marks) {
    mark.replaceAllUsesWith(mark.getInputs().back());
    mark.erase();
  }
}

} // namespace quench
