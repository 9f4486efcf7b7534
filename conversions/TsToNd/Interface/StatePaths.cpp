// Names the state by the attributes that hold it, for the exits, whose callers pass it by name.
#include "conversions/TsToNd/Interface/StateLayout.h"
#include "dialects/plain/IR/Plain.h"

#include <deque>

using namespace mlir;

namespace quench::evaluation {

static bool showsAllInOrder(ts::TensorAttr tensor, int64_t elements) {
  int64_t count = 1;
  for (auto [size, stride] :
       llvm::reverse(llvm::zip(tensor.getSizes().asArrayRef(), tensor.getStrides().asArrayRef()))) {
    if (size != 1 && stride != count)
      return false;
    count *= size;
  }
  return count == elements;
}

void nameState(const Decisions &decisions, const Model &model, ModuleOp output) {
  Builder b(output);
  auto below = [&](StringRef path, ts::GlobalOp global, size_t index) {
    std::string prefix = path.empty() ? "" : path.str() + ".";
    if (global && isa<ts::ObjectType>(global.getType()))
      return prefix + cast<StringAttr>(model.classOf(global.getType()).getFields()[index]).str();
    if (global && isa<ts::DictType>(global.getType()))
      if (auto key = dyn_cast<StringAttr>(global.getItems()[index & ~size_t(1)]))
        return prefix + key.str();
    return prefix + std::to_string(index);
  };

  // Breadth first, so that what has several paths gets the shortest.
  DenseMap<Operation *, std::string> paths;
  llvm::MapVector<Attribute, Attribute> storages;
  std::deque<std::pair<Attribute, std::string>> pending;
  if (ts::GlobalOp root = model.root())
    pending.emplace_back(FlatSymbolRefAttr::get(root.getSymNameAttr()), "");
  for (; !pending.empty(); pending.pop_front()) {
    const auto &[value, path] = pending.front();
    if (auto tensor = dyn_cast<ts::TensorAttr>(value)) {
      ElementsAttr all = model.lookUp<ts::StorageOp>(tensor.getStorage().getValue()).getElements();
      Attribute sizes = showsAllInOrder(tensor, all.getNumElements())
                            ? tensor.getSizes()
                            : b.getDenseI64ArrayAttr(all.getNumElements());
      storages.try_emplace(all, b.getArrayAttr({all, b.getStringAttr(path), sizes}));
    } else if (auto tuple = dyn_cast<ts::TupleAttr>(value)) {
      for (auto [index, item] : llvm::enumerate(tuple.getItems()))
        pending.emplace_back(item, below(path, nullptr, index));
    } else if (auto symbol = dyn_cast<FlatSymbolRefAttr>(value)) {
      auto global = model.lookUp<ts::GlobalOp>(symbol.getValue());
      if (paths.try_emplace(global, path).second)
        for (auto [index, item] : llvm::enumerate(global.getItems()))
          if (isa<ts::TensorAttr, ts::TupleAttr, FlatSymbolRefAttr>(item))
            pending.emplace_back(item, below(path, global, index));
    }
  }

  SmallVector<Attribute> slots;
  for (auto [holder, index] : llvm::make_first_range(decisions.slots()))
    slots.push_back(b.getStringAttr(
        index < 0 ? paths.lookup(holder)
                  : below(paths.lookup(holder), cast<ts::GlobalOp>(holder), index)));
  output->setAttr(plain::kSlotPathsAttribute, b.getArrayAttr(slots));
  output->setAttr(plain::kStoragePathsAttribute,
                  b.getArrayAttr(llvm::to_vector(llvm::make_second_range(storages))));
}

} // namespace quench::evaluation
