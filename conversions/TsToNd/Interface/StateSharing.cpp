#include "conversions/TsToNd/Interface/StateSharing.h"

namespace quench::evaluation {
namespace {

class Holders {
public:
  explicit Holders(Decisions &decisions) : decisions(decisions) {}

  /// An attribute is one place, but a container may hold the same item any number of times.
  void add(const Form &form, bool isInContainer) {
    if (!isContainer(form.kind)) {
      for (const Form &item : form.items)
        add(item, isInContainer);
      return;
    }
    bool isNew = held.insert(&decisions.peek(form.site)).second;
    if (isInContainer || !isNew)
      decisions.makeDynamic(form.site);
    if (isNew)
      addItems(form.site, /*isInContainer=*/true);
  }

  void addItems(Site site, bool isInContainer) {
    const Contents &contents = decisions.peek(site);
    add(contents.elements, isInContainer);
    for (const auto &[name, form] : contents.named)
      add(form, isInContainer);
  }

private:
  Decisions &decisions;
  llvm::DenseSet<const Contents *> held;
};

} // namespace

void keepStateShared(Decisions &decisions) {
  Holders holders(decisions);
  llvm::DenseSet<mlir::Operation *> objects;
  for (auto [key, slot] : decisions.slots()) {
    Site site = Decisions::child(Decisions::kRoot, key.first);
    if (key.second == Decisions::kWholeContainer && decisions.isDynamic(site))
      holders.addItems(site, /*isInContainer=*/true);
    else if (key.second >= 0 && objects.insert(key.first).second)
      holders.addItems(site, /*isInContainer=*/false);
  }
}

} // namespace quench::evaluation
