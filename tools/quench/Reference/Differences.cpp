#include "tools/quench/Reference/Differences.h"

#include "tools/quench/Reference/ElementErrors.h"
#include "tools/quench/Reference/Values.h"

#include <ATen/ops/scalar_tensor.h>

namespace quench {

using c10::IValue;

static std::string pathOfItem(const std::string &path, const IValue &container,
                              llvm::ArrayRef<IValue> items, size_t index) {
  return path + "[" +
         (container.isGenericDict() ? spell(items[index / 2 * 2]) : std::to_string(index)) + "]";
}

void Randomness::add(const IValue &one, const IValue &other, const std::string &path) {
  if (one.isEnum() || one.isObject())
    return add(withFields(one), withFields(other), path);
  if (one.tagKind() != other.tagKind() || spell(one) != spell(other)) {
    wholes.insert(path);
  } else if (one.isTensor()) {
    if (meanError(one.toTensor(), other.toTensor()) != 0)
      elements.insert(path);
  } else if (std::optional<std::vector<IValue>> items = itemsOf(one)) {
    std::vector<IValue> others = *itemsOf(other);
    for (size_t i = 0; i < items->size(); ++i)
      add((*items)[i], others[i], pathOfItem(path, one, *items, i));
  }
}

bool Randomness::explains(const Difference &difference) const {
  if (difference.mismatch.empty() && elements.contains(difference.path))
    return true;
  return llvm::any_of(wholes, [&](const std::string &path) {
    return difference.path == path || difference.path.starts_with(path + "[");
  });
}

void collect(const IValue &ours, const IValue &theirs, IValue perturbed, const std::string &path,
             const Randomness &randomness, std::vector<Difference> &found) {
  if (ours.isObject()) // An argument, of which a call changes only a copy.
    return;
  if (theirs.isEnum() || theirs.isObject())
    return collect(withFields(ours), withFields(theirs), withFields(perturbed), path, randomness,
                   found);
  Difference difference;
  difference.isUnstable = ours.isTensor() && theirs.isTensor() && perturbed.isTensor() &&
                          ours.toTensor().dtype() == theirs.toTensor().dtype() &&
                          perturbed.toTensor().sizes() != theirs.toTensor().sizes();
  std::optional<std::vector<IValue>> items = itemsOf(theirs);
  if (perturbed.tagKind() != theirs.tagKind() ||
      ((items || theirs.isTensor()) && spell(perturbed) != spell(theirs)))
    perturbed = IValue();
  auto measure = [&](c10::ScalarType dtype) {
    auto tensorOf = [](const IValue &value) {
      return value.isNone()     ? at::Tensor()
             : value.isTensor() ? value.toTensor()
                                : at::scalar_tensor(value.toScalar(), at::kComplexDouble);
    };
    difference.tolerance = toleranceOf(dtype);
    difference.error =
        largestError(tensorOf(ours), tensorOf(theirs), tensorOf(perturbed), difference.tolerance);
    difference.meanError = meanError(tensorOf(ours), tensorOf(theirs));
  };
  if ((theirs.isDouble() || theirs.isComplexDouble()) && ours.tagKind() == theirs.tagKind()) {
    measure(at::kFloat); // A number has often been read from a tensor of f32.
  } else if (spell(ours) != spell(theirs) || ours.tagKind() != theirs.tagKind()) {
    difference.mismatch = "Quench gives " + spell(ours);
  } else if (theirs.isTensor()) {
    measure(theirs.toTensor().scalar_type());
  } else if (items) {
    std::vector<IValue> own = *itemsOf(ours);
    std::vector<IValue> moved = itemsOf(perturbed).value_or(std::vector<IValue>(own.size()));
    size_t before = found.size();
    for (size_t i = 0; i < own.size(); ++i)
      collect(own[i], (*items)[i], moved[i], pathOfItem(path, theirs, *items, i), randomness,
              found);
    // Equal keys need no line, and a long list only that of its worst item.
    constexpr size_t kLongList = 8;
    for (size_t i = found.size(); theirs.isGenericDict() && i-- > before;)
      if (found[i].mismatch.empty() && found[i].path.ends_with("[" + found[i].type + "]"))
        found.erase(found.begin() + static_cast<ptrdiff_t>(i));
    if (!own.empty() && (!theirs.isList() || own.size() <= kLongList))
      return;
    auto badness = [](const Difference &d) {
      return std::tuple(!d.isRandom && !d.isEqual(),
                        !d.isUnstable && !(d.mismatch.empty() && d.error <= d.tolerance),
                        !d.mismatch.empty(), !(d.error <= d.tolerance), d.error);
    };
    if (found.size() > before)
      difference = std::ranges::max(llvm::ArrayRef(found).drop_front(before), {}, badness);
    found.resize(before);
    if (!difference.isEqual())
      return found.push_back(difference);
  }
  difference.path = path;
  difference.type = spell(theirs);
  difference.isRandom = randomness.explains(difference);
  found.push_back(difference);
}

} // namespace quench
