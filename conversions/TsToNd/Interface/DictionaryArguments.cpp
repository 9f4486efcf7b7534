#include "conversions/TsToNd/Interface/DictionaryArguments.h"

namespace quench::evaluation {

/// An entry with more ranks and dtypes is taken to gain one in each evaluation, each far dearer
/// than the last.
constexpr size_t kMaxTypesOfEntry = 3;

static void collectSites(const InputType &type, llvm::SmallVectorImpl<Site> &sites) {
  if (type.kind == InputType::Record)
    sites.push_back(siteOf(type));
  if (type.kind == InputType::Record || type.kind == InputType::Tuple)
    for (const InputType &item : type.items)
      collectSites(item, sites);
}

void DictionaryArguments::note(const Signature &signature, Evaluator &evaluator, bool isRefused) {
  llvm::SmallVector<Site> sites;
  for (const Parameter &parameter : signature.parameters)
    if (!parameter.fallback)
      collectSites(parameter.type, sites);
  Method &method = methods[signature.name];
  method.fails = method.ranksGrow = false;
  if (sites.empty() || evaluator.recorder.isOn || evaluator.recorder.isWanted)
    return;
  method.fails = method.choice == Choice::Virtual ? evaluator.keyOrder.isObserved : isRefused;
  for (Site site : sites)
    for (const auto &[key, form] : evaluator.decisions.peek(site).named)
      method.ranksGrow |= form.members().size() > kMaxTypesOfEntry;
}

bool DictionaryArguments::reconsider(bool isFinal) {
  bool changed = false;
  for (Method &method : llvm::make_second_range(methods)) {
    bool fails = std::exchange(method.fails, false) && isFinal;
    Choice earlier = method.choice;
    if (earlier == Choice::Untried && (fails || method.ranksGrow))
      method.choice = Choice::Virtual;
    else if (earlier == Choice::Virtual && fails)
      method.choice = Choice::Callers;
    changed |= method.choice != earlier;
  }
  return changed;
}

} // namespace quench::evaluation
