// Weights are read-only and shared by all instances. A saved tensor that may be written, also by a
// caller who gets it as a result, is instead copied into a state slot when an instance starts.
//
// That is the last addition to the state, so the slots with which the runtime tells what has been
// written follow here too, and those for constant containers. lib/Abi/StateDescription.h lists
// them.
#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/nd/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "dialects/rt/IR/State.h"
#include "lib/Abi/StateDescription.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench {
#define GEN_PASS_DEF_PROMOTEWRITTENCONSTANTS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

class StateSlots {
public:
  StateSlots(ModuleOp module, func::FuncOp initializer, int64_t count)
      : count(count), initializer(initializer), evaluators(count) {
    AliasGroups groups(module);
    writesOutside = groups.writesOutside();
    module.walk([&](nd::ConstantOp constant) {
      read.insert(constant.getElements());
      if (groups.isWritten(constant) || (groups.isReturned(constant) && groups.writesOutside()))
        written.push_back(constant);
      else if (groups.isReturned(constant) && module->hasAttr(rt::kSharesResultsAttribute))
        returned.push_back(constant);
      else if (groups.isOutside(constant))
        storable.insert(constant.getElements());
    });
    mayBeSwapped = !module->hasAttr(rt::kOldStateAttribute) &&
                   orderDependsOnMethods(module->hasAttr(rt::kLeavesOutMethodsAttribute));
    DenseSet<AliasGroups::Group> holders;
    for (nd::ConstantOp constant : written)
      holders.insert(groups.of(constant));
    module.walk([&](Operation *op) {
      // A store of one element is too cheap to be noted.
      if (isa<nd::CopyOp, nd::ScatterOp>(op) && holders.contains(groups.of(nd::writtenBy(op))))
        writes.push_back(op);
      else if (isa<rt::SetStateOp>(op) && !initializer->isAncestor(op))
        assignments.push_back(cast<rt::SetStateOp>(op));
      else if (auto call = dyn_cast<rt::CallOp>(op); call && call.getService() == rt::kConstantData)
        containers.push_back(call);
    });
  }

  /// Gives the types of the new slots, for the layout of format 1.
  std::string promote() {
    std::string types;
    for (nd::ConstantOp constant : written) {
      if (!copies.contains(constant.getElements()))
        llvm::raw_string_ostream(types) << constant.getType();
      replaceByCopy(constant);
    }
    return types;
  }

  void trackWrites(StringRef description, ArrayAttr storages, ArrayAttr wanted) {
    namespace row = runtime::description;
    SmallVector<int64_t> words{row::kRow, 0, row::Slots::Storages + 2 * std::ssize(storages), count,
                               mayBeSwapped};
    for (rt::SetStateOp assignment : assignments) {
      ImplicitLocOpBuilder b(assignment.getLoc(), assignment);
      b.create<rt::SetStateOp>(count + assignment.getSlot(),
                               b.create<rt::BoxOp>(Value(), QUENCH_BOOL, 0));
    }
    count += evaluators;
    DenseSet<Attribute> saved(storages.begin(), storages.end());
    for (nd::ConstantOp constant : returned)
      if (saved.contains(constant.getElements()))
        replaceByCopy(constant);
    for (Operation *write : writes)
      if (auto root = nd::rootOf(nd::writtenBy(write)).getDefiningOp<rt::UnboxOp>();
          root && !rt::isArgument(root))
        ImplicitLocOpBuilder(write->getLoc(), write->getNextNode())
            .create<rt::CallOp>(Type(), "note_write", root.getBox(), /*pure=*/false);

    // A write through the state would have to reach the code that takes the weight as a constant.
    for (ElementsAttr elements : wanted.getAsRange<ElementsAttr>())
      if (!writesOutside)
        storable.insert(elements);
      else if (!read.contains(elements) && copies.try_emplace(elements, count).second)
        addCopy(elements, initializer.getLoc());

    ImplicitLocOpBuilder b = atStart(initializer.getLoc());
    for (ElementsAttr elements : storages.getAsRange<ElementsAttr>()) {
      bool isNeeded = copies.contains(elements) || (evaluators && storable.contains(elements));
      words.append({copies.lookup_or(elements, row::kNoSlot), isNeeded ? count : row::kNoSlot});
      if (isNeeded)
        addSlot(b, constantOf(b, elements));
    }
    addContainers(b);
    count += row::kPassedOnSlot;
    StringRef last(reinterpret_cast<char *>(words.data()), words.size_in_bytes());
    Value whole = b.create<rt::StringOp>((description + last).str());
    b.create<rt::SetStateOp>(count - row::kDescriptionSlot,
                             b.create<rt::BoxOp>(whole, QUENCH_STRING, 0));
  }

  int64_t count;

private:
  /// Format 1 has the copies in the order of their first use, and records only their types. The
  /// initialiser always comes first.
  bool orderDependsOnMethods(bool leavesOutMethods) {
    DenseSet<Attribute> fixed;
    DenseMap<Type, SetVector<Attribute>> inAll;
    DenseMap<std::pair<Operation *, Type>, SetVector<Attribute>> inMethod;
    for (nd::ConstantOp constant : written) {
      auto method = constant->getParentOfType<func::FuncOp>();
      if (method == initializer)
        fixed.insert(constant.getElements());
      if (fixed.contains(constant.getElements()))
        continue;
      SetVector<Attribute> &all = inAll[constant.getType()];
      SetVector<Attribute> &own = inMethod[{method, constant.getType()}];
      all.insert(constant.getElements());
      own.insert(constant.getElements());
      if (own.back() != all[own.size() - 1] || (leavesOutMethods && all.size() > 1))
        return true;
    }
    return false;
  }

  void replaceByCopy(nd::ConstantOp constant) {
    auto [slot, added] = copies.try_emplace(constant.getElements(), count);
    if (added)
      addCopy(constant.getElements(), constant.getLoc());
    ImplicitLocOpBuilder b(constant.getLoc(), constant);
    Value box = b.create<rt::GetStateOp>(slot->second);
    constant.replaceAllUsesWith(b.create<rt::UnboxOp>(constant.getType(), box).getResult());
    constant.erase();
  }

  ImplicitLocOpBuilder atStart(Location location) {
    return ImplicitLocOpBuilder::atBlockBegin(location, &initializer.front());
  }

  static Value constantOf(ImplicitLocOpBuilder &b, ElementsAttr elements) {
    auto type =
        b.getType<nd::TensorType>(elements.getShapedType().getShape(), elements.getElementType());
    return b.create<nd::ConstantOp>(type, elements);
  }

  void addCopy(ElementsAttr elements, Location location) {
    ImplicitLocOpBuilder b = atStart(location);
    Value saved = constantOf(b, elements);
    addSlot(b, b.create<nd::MapOp>(saved.getType(), nd::Function::Cast, saved, /*dense=*/true,
                                   ValueRange()));
  }

  void addContainers(ImplicitLocOpBuilder &b) {
    DenseMap<Attribute, int64_t> slots;
    for (rt::CallOp call : containers) {
      Value boxed = call.getArguments()[0].getDefiningOp<rt::BoxOp>().getValue();
      StringAttr data = boxed.getDefiningOp<rt::StringOp>().getTextAttr();
      auto [slot, added] = slots.try_emplace(data, count);
      if (added) {
        Value box = b.create<rt::BoxOp>(b.create<rt::StringOp>(data), QUENCH_STRING, 0);
        auto made = b.create<rt::CallOp>(box.getType(), rt::kNewData, box, /*pure=*/true);
        b.create<rt::SetStateOp>(count++, made.getResult());
      }
      call->replaceAllUsesWith(
          ImplicitLocOpBuilder(call.getLoc(), call).create<rt::GetStateOp>(slot->second));
      call.erase();
    }
  }

  void addSlot(ImplicitLocOpBuilder &b, Value tensor) {
    nd::TensorType type = nd::typeOf(tensor);
    int32_t detail = runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank());
    b.create<rt::SetStateOp>(count++, b.create<rt::BoxOp>(tensor, QUENCH_TENSOR, detail));
  }

  func::FuncOp initializer;
  int64_t evaluators; ///< The number of slots that the evaluator made.
  bool writesOutside, mayBeSwapped;
  DenseSet<Attribute> read;
  SmallVector<nd::ConstantOp> written, returned;
  DenseSet<Attribute> storable; ///< The other constants that the state may come to view.
  SmallVector<Operation *> writes;
  SmallVector<rt::SetStateOp> assignments;
  SmallVector<rt::CallOp> containers;
  DenseMap<Attribute, int64_t> copies;
};

struct PromoteWrittenConstants : impl::PromoteWrittenConstantsBase<PromoteWrittenConstants> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto initializer = module.lookupSymbol<func::FuncOp>(rt::kInitializer);
    auto earlier = module->getAttrOfType<IntegerAttr>(rt::kStateSlotsAttribute);
    auto layout = module->getAttrOfType<StringAttr>(rt::kStateLayoutAttribute);
    if (!initializer || !earlier || !layout) {
      module.emitError("has no state to move its written constants to");
      return signalPassFailure();
    }

    StateSlots slots(module, initializer, earlier.getInt());
    Builder b(module);
    module->setAttr(rt::kStateLayoutAttribute, b.getStringAttr(layout.str() + slots.promote()));
    auto take = [&](StringRef name) {
      return dyn_cast_if_present<ArrayAttr>(module->removeAttr(name));
    };
    auto description =
        dyn_cast_if_present<StringAttr>(module->removeAttr(rt::kStateDescriptionAttribute));
    ArrayAttr storages = take(rt::kStoragesAttribute), storable = take(rt::kStorableAttribute);
    if (description && storages && storable)
      slots.trackWrites(description, storages, storable);
    module->setAttr(rt::kStateSlotsAttribute, b.getI64IntegerAttr(slots.count));
  }
};

} // namespace
} // namespace quench
