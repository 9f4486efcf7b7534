#include "conversions/TsToNd/Interface/StateRecords.h"

#include "lib/Abi/StateDescription.h"

using namespace mlir;

namespace quench::evaluation {

using namespace runtime::description;

int64_t StateRecords::begin(int64_t kind, int64_t detail, size_t count) {
  return add(kind, detail, std::vector<int64_t>(count));
}

int64_t StateRecords::add(int64_t kind, int64_t detail, ArrayRef<int64_t> operands) {
  int64_t record = size();
  words.insert(words.end(), {kind, detail, std::ssize(operands)});
  llvm::append_range(words, operands);
  return record;
}

void StateRecords::set(int64_t record, size_t operand, int64_t value) {
  words[record + kHeaderWords + operand] = value;
}

int64_t StateRecords::text(StringRef text) {
  auto [known, isNew] = texts.try_emplace(text, size());
  if (isNew) {
    words.insert(words.end(), {kText, 0, std::ssize(text)});
    words.resize(words.size() + llvm::divideCeil(text.size(), sizeof(int64_t)));
    llvm::copy(text, reinterpret_cast<char *>(words.data() + known->second + kHeaderWords));
  }
  return known->second;
}

StringRef StateRecords::bytes() const {
  return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof(int64_t)};
}

int64_t StateRecords::formOfSlot(Decisions::SlotKey key) {
  Site site = Decisions::child(Decisions::kRoot, key.first);
  Type type = cast<ts::GlobalOp>(key.first).getType();
  if (key.second == Decisions::kWholeContainer)
    return add({.kind = isa<ts::ListType>(type) ? Kind::List : Kind::Dict, .site = site});
  return add(field(site, model.classOf(type).getFields()[key.second]));
}

Form StateRecords::field(Site site, mlir::Attribute name) {
  const std::map<std::string, Form> &named = decisions.read(site).named;
  auto found = named.find(cast<StringAttr>(name).str());
  return found == named.end() ? Form{Kind::Undefined} : found->second;
}

int64_t StateRecords::add(const Form &form) {
  if (form.kind == Kind::Undefined) // None stands in for a value that nobody reads.
    return add({Kind::None});
  if (isContainer(form.kind))
    return addContainer(form);
  SmallVector<int64_t> operands;
  for (const std::optional<Polynomial> &size : form.sizes)
    operands.push_back(size ? size->constantTerm() : -1);
  for (const Form &item : form.items)
    operands.push_back(add(item));
  return add(form.kind >= Kind::Union ? kUnion : static_cast<int>(form.kind), form.detail,
             operands);
}

int64_t StateRecords::addContainer(const Form &form) {
  const Contents &contents = decisions.read(form.site);
  auto [known, isNew] = containers.try_emplace({&contents, form.kind, form.detail}, size());
  int64_t record = known->second;
  if (!isNew)
    return record;
  if (form.kind == Kind::Object) {
    ArrayAttr fields = model.classAt(form.detail).getFields();
    begin(QUENCH_OBJECT, form.detail, fields.size());
    for (auto [index, name] : llvm::enumerate(fields))
      set(record, index, add(field(form.site, name)));
  } else if (form.kind == Kind::List) {
    add(QUENCH_LIST, 0, {contents.length.low, contents.length.high, 0});
    set(record, 2, add(contents.elements));
  } else {
    begin(QUENCH_DICT, 0, 2 + 2 * contents.named.size());
    set(record, 0, add(contents.keys));
    set(record, 1, add(contents.elements));
    for (size_t index = 2; const auto &[name, value] : contents.named) {
      set(record, index++, text(name));
      set(record, index++, add(value));
    }
  }
  return record;
}

} // namespace quench::evaluation
