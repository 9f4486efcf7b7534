#include "conversions/TsToNd/StateLayout.h"

#include "lib/Runtime/StateForms.h"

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

namespace {

/// Writes forms as lib/Runtime/StateForms.h says.
class FormWriter {
public:
  FormWriter(Decisions &decisions, const Model &model) : decisions(decisions), model(model) {}

  std::string write() {
    std::vector<Form> slots;
    for (auto [key, slot] : decisions.slots())
      slots.push_back(formOfSlot(key));
    add({.kind = Kind::Tuple, .items = slots});
    return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(int64_t)};
  }

private:
  Form formOfSlot(Decisions::SlotKey key) {
    if (key.second == Decisions::kWarning)
      return {.kind = Kind::Union, .items = {{Kind::None}, {Kind::Bool}}};
    Site site = decisions.child(Decisions::kRoot, key.first);
    Type type = cast<ts::GlobalOp>(key.first).getType();
    if (key.second == Decisions::kWholeContainer)
      return {.kind = isa<ts::ListType>(type) ? Kind::List : Kind::Dict, .site = site};
    return field(site, model.classOf(type).getFields()[key.second]);
  }

  Form field(Site site, Attribute name) {
    const std::map<std::string, Form> &named = decisions.read(site).named;
    auto found = named.find(cast<StringAttr>(name).str());
    return found == named.end() ? Form{Kind::Undefined} : found->second;
  }

  int64_t begin(int64_t kind, int64_t detail, size_t count) {
    int64_t place = std::ssize(words);
    words.insert(words.end(), {kind, detail, static_cast<int64_t>(count)});
    words.resize(words.size() + count);
    return place;
  }

  void set(int64_t place, size_t index, int64_t operand) {
    words[place + runtime::kFormHeader + index] = operand;
  }

  int64_t addName(StringRef name) {
    int64_t place = begin(runtime::kNameForm, 0, name.size());
    for (auto [index, byte] : llvm::enumerate(name.bytes()))
      set(place, index, byte);
    return place;
  }

  int64_t add(const Form &form) {
    if (form.kind == Kind::Undefined) // None stands in for a value that nobody reads.
      return add({Kind::None});
    if (isContainer(form.kind))
      return addContainer(form);
    int64_t kind = form.kind >= Kind::Union ? runtime::kUnionForm : static_cast<int>(form.kind);
    int64_t place = begin(kind, form.detail, form.sizes.size() + form.items.size());
    for (auto [index, size] : llvm::enumerate(form.sizes))
      set(place, index, size ? size->constantTerm() : -1);
    for (auto [index, item] : llvm::enumerate(form.items))
      set(place, index, add(item));
    return place;
  }

  int64_t addContainer(const Form &form) {
    const Contents &contents = decisions.read(form.site);
    auto [known, isNew] = containers.try_emplace({&contents, form.kind, form.detail}, words.size());
    int64_t place = known->second;
    if (!isNew)
      return place;
    if (form.kind == Kind::Object) {
      ArrayAttr fields = model.classAt(form.detail).getFields();
      begin(QUENCH_OBJECT, form.detail, fields.size());
      for (auto [index, name] : llvm::enumerate(fields))
        set(place, index, add(field(form.site, name)));
    } else if (form.kind == Kind::List) {
      begin(QUENCH_LIST, 0, 3);
      set(place, 0, contents.length.low);
      set(place, 1, contents.length.high);
      set(place, 2, add(contents.elements));
    } else {
      begin(QUENCH_DICT, 0, 2 + 2 * contents.named.size());
      set(place, 0, add(contents.keys));
      set(place, 1, add(contents.elements));
      for (size_t index = 2; const auto &[name, value] : contents.named) {
        set(place, index++, addName(name));
        set(place, index++, add(value));
      }
    }
    return place;
  }

  Decisions &decisions;
  const Model &model;
  std::vector<int64_t> words;
  std::map<std::tuple<const Contents *, Kind, int32_t>, int64_t> containers;
};

} // namespace

std::string encodeStateForms(Decisions &decisions, const Model &model) {
  return FormWriter(decisions, model).write();
}

} // namespace quench::evaluation
