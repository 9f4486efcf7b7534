// Operators such as `unsqueeze_` change a tensor for everyone who holds it.
//
// All holders share one Node, so the node itself is changed. That is exact as long as no copy of
// the handle has been made, which `isSole` tracks. Each path of a branch keeps its own version.
#include "conversions/TsToNd/Emitter.h"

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

void Emitter::swapVersions(Arm &arm) {
  for (auto &[serial, version] : arm.otherVersions)
    std::swap(nodes[serial], version);
}

void Emitter::keepVersions(Arm &arm) {
  for (auto &[serial, version] : arm.otherVersions) {
    rebind(&nodes[serial], &version);
    nodes[serial].isSole = version.isSole;
  }
}

Fact Emitter::joinWithVersions(Fact condition, Arm &first, Arm &second) {
  std::set<unsigned> changed;
  for (Arm *arm : {&first, &second})
    for (auto &[serial, version] : arm->otherVersions)
      changed.insert(serial);
  if (changed.empty())
    return join(condition, first, second);

  for (Arm *arm : {&first, &second}) {
    swapVersions(*arm);
    std::vector<Fact> results{arm->result};
    arm->form = {.kind = Kind::Tuple, .items = {arm->form}};
    for (unsigned serial : changed) {
      results.push_back(make(nodes[serial]));
      arm->form.items.push_back(evaluation::formOf(results.back(), integers, arm->since));
    }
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
  return joined.front();
}

} // namespace quench::evaluation
