// Operators such as `unsqueeze_` change a tensor for everyone who holds it, and `d[k] = x` a
// virtual container.
//
// All holders share one Node or Cell, so that itself is changed. This is exact as long as no copy
// of it has been made, which `isSole` and `copied` track. Each path of a branch keeps its own
// version, and the two are joined as the branch's results are.
#include "conversions/TsToNd/Values/Emitter.h"

using namespace mlir;

namespace quench::evaluation {

void Emitter::rebind(Fact tensor, Fact contents) {
  keyOrder.noteChange(tensor);
  Node &node = nodes[tensor->serial];
  if (currentArm && node.serial < currentArm->since.serial)
    currentArm->otherVersions.try_emplace(node.serial, node);
  unsigned serial = node.serial;
  node = *contents;
  node.serial = serial;
  node.isSole = true;
}

unsigned Emitter::regionOf(Cell &cell) {
  while (mergedInto[cell.region] != cell.region)
    cell.region = mergedInto[cell.region];
  return cell.region;
}

void Emitter::beforeChange(Fact container) {
  if (regionOf(*container->cell) != region)
    currentArm->otherItems.try_emplace(container->cell, container, container->cell->items);
}

void Emitter::swapVersions(Arm &arm) {
  for (auto &[serial, version] : arm.otherVersions)
    std::swap(nodes[serial], version);
  for (auto &[cell, version] : arm.otherItems)
    std::swap(cell->items, version.second);
}

void Emitter::keepVersions(Arm &arm) {
  for (auto &[serial, version] : arm.otherVersions) {
    rebind(&nodes[serial], &version);
    nodes[serial].isSole = version.isSole;
  }
  for (auto &[cell, version] : arm.otherItems) {
    beforeChange(version.first);
    cell->items = version.second;
  }
}

/// A container whose length or keys depend on the path has to exist at run time.
Emitter::ChangedItems Emitter::changedItems(Arm &first, Arm &second) {
  llvm::MapVector<Cell *, Fact> containers;
  for (Arm *arm : {&first, &second})
    for (auto &[cell, version] : arm->otherItems)
      containers.try_emplace(cell, version.first);

  ChangedItems changed;
  for (auto [cell, container] : containers) {
    auto itemsAfter = [&](Arm &arm) {
      auto *found = arm.otherItems.find(cell);
      return Facts(found == arm.otherItems.end() ? cell->items : found->second.second);
    };
    Facts a = itemsAfter(first), b = itemsAfter(second);
    bool agree = a.size() == b.size();
    SmallVector<size_t> indices;
    for (size_t i = 0; agree && i < a.size(); ++i)
      if (container->is(Kind::Dict) && i % 2 == 0)
        agree = isSame(a[i], b[i]) && a[i]->site == b[i]->site;
      else if (a[i] != b[i] || i >= cell->items.size() || a[i] != cell->items[i])
        indices.push_back(i);
    if (agree)
      changed.emplace_back(container, indices);
    else
      decisions.makeDynamic(container->site);
  }
  return changed;
}

Fact Emitter::joinWithVersions(Fact condition, Arm &first, Arm &second) {
  std::set<unsigned> changed;
  for (Arm *arm : {&first, &second})
    for (auto &[serial, version] : arm->otherVersions)
      changed.insert(serial);
  ChangedItems containers = changedItems(first, second);
  if (changed.empty() && containers.empty())
    return join(condition, first, second);

  for (Arm *arm : {&first, &second}) {
    swapVersions(*arm);
    std::vector<Fact> results{arm->result};
    arm->form = {.kind = Kind::Tuple, .items = {arm->form}};
    for (unsigned serial : changed)
      results.push_back(make(nodes[serial]));
    for (auto &[container, indices] : containers)
      for (size_t index : indices)
        results.push_back(container->cell->items[index]);
    integers.enter();
    integers.adopt(arm->learned);
    for (Fact version : Facts(results).drop_front())
      arm->form.items.push_back(evaluation::formOf(version, integers, arm->since));
    integers.leave();
    arm->result = tuple(results);
    swapVersions(*arm);
  }
  Facts joined = join(condition, first, second)->items;
  for (auto [serial, version] : llvm::zip(changed, joined.drop_front())) {
    bool isSole = nodes[serial].isSole;
    for (Arm *arm : {&first, &second})
      if (auto found = arm->otherVersions.find(serial); found != arm->otherVersions.end())
        isSole &= found->second.isSole;
    rebind(&nodes[serial], version);
    nodes[serial].isSole = isSole;
  }
  Facts items = joined.drop_front(1 + changed.size());
  for (auto &[container, indices] : containers) {
    beforeChange(container);
    if (auto *own = first.otherItems.find(container->cell); own != first.otherItems.end())
      container->cell->items = own->second.second; // It may have further keys.
    for (size_t index : indices)
      container->cell->items[index] = items.consume_front();
  }
  return joined.front();
}

} // namespace quench::evaluation
