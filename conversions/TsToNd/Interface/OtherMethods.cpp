#include "conversions/TsToNd/Interface/OtherMethods.h"

#include <set>

using namespace llvm;

namespace quench::evaluation {

std::vector<OtherMethod> otherMethodsOf(const Model &model, ArrayRef<MethodRequest> requests,
                                        ArrayRef<Signature> requested) {
  std::set<std::string> names, prefixes{""};
  for (const Signature &signature : requested) {
    names.insert(signature.name);
    prefixes.insert(signature.prefix().str());
  }
  std::vector<OtherMethod> others;
  // Gives the method's name, or nothing if it needs types.
  auto add = [&](const MethodRequest &request, bool withHooks, StringRef needs = "") {
    std::optional<Signature> signature =
        expectedToOptional(resolveSignature(model, request, withHooks));
    if (signature && names.insert(signature->name).second)
      others.push_back({*signature, needs.str()});
    return signature ? signature->name : "";
  };
  for (const MethodRequest &request : requests)
    add(request, /*withHooks=*/false);
  // A caller that finds no `__call__` takes `forward` for it, so that must never be alone.
  for (const std::string &prefix : prefixes)
    for (const Method &method : methodsOf(model, prefix))
      if (std::string whole = method.isPublic() ? add({method.name}, /*withHooks=*/true) : "";
          !whole.empty())
        add({method.name}, /*withHooks=*/false, whole);
  return others;
}

void addOtherMethods(std::vector<Signature> &signatures, ArrayRef<OtherMethod> others,
                     function_ref<bool(ArrayRef<Signature>)> compiles) {
  std::vector<Signature> larger = signatures;
  for (const OtherMethod &other : others)
    if (other.needs.empty() || std::ranges::count(larger, other.needs, &Signature::name))
      larger.push_back(other.signature);
  if (larger.size() == signatures.size())
    return;
  if (compiles(larger)) {
    signatures = std::move(larger);
  } else if (size_t half = others.size() / 2) {
    addOtherMethods(signatures, others.take_front(half), compiles);
    addOtherMethods(signatures, others.drop_front(half), compiles);
  }
}

} // namespace quench::evaluation
