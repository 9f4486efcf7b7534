#include "conversions/NdToPlain/Ends.h"

using namespace mlir;

namespace quench::plain {

namespace json = llvm::json;

json::Value jsonOf(Attribute key) {
  if (auto text = dyn_cast<StringAttr>(key))
    return json::fixUTF8(text);
  if (auto truth = dyn_cast<BoolAttr>(key))
    return truth.getValue();
  auto whole = dyn_cast<IntegerAttr>(key);
  return whole ? json::Value(whole.getInt()) : cast<FloatAttr>(key).getValueAsDouble();
}

std::string below(const std::string &name, ArrayRef<Attribute> keys, size_t index) {
  json::Value key = keys.empty() ? index : jsonOf(keys[index]);
  return name + "." +
         (key.getAsString() ? key.getAsString()->str() : llvm::formatv("{0}", key).str());
}

EndAttr endOf(Builder &b, StringRef name, size_t count, bool isSequence, bool isRagged,
              ArrayAttr sizes) {
  return b.getAttr<EndAttr>(b.getStringAttr(name), count, isSequence, isRagged, sizes);
}

static bool isNumbers(const Form &list) {
  return list.sort == Sort::Columns &&
         (list.parts[0].sort == Sort::Ssa || list.parts[0].sort == Sort::Undefined);
}

bool isOneTensor(const Form &form) {
  return form.sort == Sort::Tensor || form.sort == Sort::Ssa ||
         (form.sort == Sort::Container && isNumbers(form.parts[0]));
}

bool isComplex(Tag tag) {
  return tag.kind == QUENCH_COMPLEX ||
         (tag.kind == QUENCH_TENSOR &&
          llvm::is_contained<DType>({QUENCH_C64, QUENCH_C128}, DType(tag.detail & 0xff)));
}

static bool holdsPairs(const Form &form) {
  return form.sort == Sort::Container && form.tag != form.parts[0].tag;
}

void checkPassable(Rewriter &r, Form form, const std::string &name,
                   const Conventions &conventions) {
  forEachPart(form, [&](Form &part) {
    if (isComplex(part.tag) && !conventions.complexPairs)
      r.refuse(name + " is complex, and ONNX's runtimes have no such tensors",
               "--complex-pairs passes it with a last dimension of 2, as torch.view_as_real does");
    else if (part.tag.kind == QUENCH_STRING)
      r.refuse(name + " is or holds a string, which plain tensors cannot hold");
    else if (part.sort == Sort::Opaque || holdsPairs(part))
      r.refuse(name + " is or holds a dictionary whose keys are not fixed");
    else if (part.tag.kind == QUENCH_MODULE || part.tag.kind == QUENCH_DEVICE)
      r.refuse(name + " is or holds a module, an enum or a device, which is no plain tensor");
  });
}

static void addNames(const Form &form, const std::string &name, MLIRContext *context,
                     std::vector<std::string> &names) {
  size_t holes = holesOf(form, context).size();
  if (holes == 0)
    return;
  if (holes == 1 && form.sort != Sort::Items && form.sort != Sort::Container)
    return names.push_back(name);
  if (form.sort == Sort::Columns) {
    for (size_t index : llvm::seq(holes))
      names.push_back(below(name, {}, index));
    return;
  }
  if (form.sort == Sort::Union)
    names.push_back(name + ".kind");
  auto hasHoles = [&](const Form &part) { return !holesOf(part, context).empty(); };
  bool isAlone = form.sort != Sort::Items && llvm::count_if(form.parts, hasHoles) == 1;
  for (auto [index, part] : llvm::enumerate(form.parts))
    addNames(part, isAlone ? name : below(name, form.keys, index), context, names);
}

void addHoles(Builder &b, const Form &form, const std::string &name, ValueRange values,
              Ends &ends) {
  std::vector<std::string> names;
  addNames(form, name, b.getContext(), names);
  for (auto [own, value] : llvm::zip_equal(names, values))
    ends.add(endOf(b, own), value);
}

std::vector<std::string> nameHoles(Rewriter &r, const Form &form, const std::string &path,
                                   const Conventions &conventions) {
  Form whole = form;
  forEachPart(whole, [&](Form &part) {
    if (part.pool)
      r.refuse("the attribute " + path + " may share memory with a value that is written in place",
               "store a clone of it");
    else if (part.hasIdentity)
      r.refuse("the model compares tensors by identity, which the attribute " + path +
               " would lose");
    else if (conventions.forOnnx && part.sort == Sort::Columns && !isNumbers(part))
      r.refuse("the attribute " + path +
                   " is a list that changes its length, and an ONNX sequence has no first value",
               "keep its tensors stacked in one");
  });
  std::vector<std::string> names;
  addNames(form, path, r.b.getContext(), names);
  return names;
}

} // namespace quench::plain
