#include "conversions/TsToNd/Interface/StateLayout.h"

using namespace mlir;

namespace quench::evaluation {

/// `depth` ends the walk through a container that may hold itself.
static void describe(raw_ostream &out, Decisions &decisions, const Form &form, int depth) {
  out << '(' << static_cast<int>(form.kind) << ' ' << form.detail;
  for (const std::optional<Polynomial> &size : form.sizes)
    out << ' ' << (size ? size->constantTerm() : -1);
  for (const Form &item : form.items)
    describe(out, decisions, item, depth);
  if (isContainer(form.kind) && depth > 0) {
    const Contents &contents = decisions.read(form.site);
    out << ' ' << contents.length.low << ' ' << contents.length.high;
    describe(out, decisions, contents.keys, depth - 1);
    describe(out, decisions, contents.elements, depth - 1);
    for (const auto &[name, item] : contents.named)
      describe(out << name, decisions, item, depth - 1);
  }
  out << ')';
}

std::string describeState(Decisions &decisions, const Model &model) {
  constexpr int kDeepest = 8;
  std::string text;
  llvm::raw_string_ostream out(text);
  for (auto [key, slot] : decisions.slots()) {
    out << key.second;
    // As a container, a saved object holds its written fields by name.
    if (key.second != Decisions::kWarning)
      describe(out, decisions,
               {.kind = Kind::Object,
                .detail = model.numberOf(key.first),
                .site = decisions.child(Decisions::kRoot, key.first)},
               kDeepest);
  }
  return text;
}

} // namespace quench::evaluation
