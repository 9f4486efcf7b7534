// Weights are read-only and shared by all instances. A saved tensor that may be written is instead
// copied into a state slot when an instance starts.
#include "dialects/Passes.h"
#include "dialects/rt/Rt.h"
#include "dialects/transforms/AliasGroups.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench {
#define GEN_PASS_DEF_PROMOTEWRITTENCONSTANTS
#include "dialects/Passes.h.inc"

using namespace mlir;

namespace {

void copyIntoSlot(func::FuncOp initializer, nd::ConstantOp constant, int64_t slot) {
  auto builder = ImplicitLocOpBuilder::atBlockBegin(constant.getLoc(), &initializer.front());
  Value saved = builder.clone(*constant)->getResult(0);
  Value own = builder.create<nd::MapOp>(saved.getType(), nd::Function::Cast, saved, /*dense=*/true,
                                        ValueRange());
  int32_t detail = runtime::tensorDetail(dtypeOf(constant.getType().getElementType()),
                                         constant.getType().getRank());
  builder.create<rt::SetStateOp>(slot, builder.create<rt::BoxOp>(own, QUENCH_TENSOR, detail));
}

struct PromoteWrittenConstants : impl::PromoteWrittenConstantsBase<PromoteWrittenConstants> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    AliasGroups groups(module);
    SmallVector<nd::ConstantOp> written;
    module.walk([&](nd::ConstantOp constant) {
      if (groups.isWritten(constant) || (groups.isReturned(constant) && groups.writesOutside()))
        written.push_back(constant);
    });
    if (written.empty())
      return;
    auto initializer = module.lookupSymbol<func::FuncOp>(rt::kInitializer);
    auto earlier = module->getAttrOfType<IntegerAttr>(rt::kStateSlotsAttribute);
    auto layout = module->getAttrOfType<StringAttr>(rt::kStateLayoutAttribute);
    if (!initializer || !earlier || !layout) {
      module.emitError("has no state to move its written constants to");
      return signalPassFailure();
    }

    int64_t count = earlier.getInt();
    DenseMap<Attribute, int64_t> slots;
    std::string description = layout.str();
    for (nd::ConstantOp constant : written) {
      auto [slot, added] = slots.try_emplace(constant.getElements(), count);
      if (added) {
        copyIntoSlot(initializer, constant, count++);
        llvm::raw_string_ostream(description) << constant.getType();
      }
      ImplicitLocOpBuilder builder(constant.getLoc(), constant);
      Value box = builder.create<rt::GetStateOp>(slot->second);
      constant.replaceAllUsesWith(builder.create<rt::UnboxOp>(constant.getType(), box).getResult());
      constant.erase();
    }
    module->setAttr(rt::kStateSlotsAttribute, Builder(module).getI64IntegerAttr(count));
    module->setAttr(rt::kStateLayoutAttribute, StringAttr::get(&getContext(), description));
  }
};

} // namespace
} // namespace quench
