// Reads attributes for the caller: from the state where this compilation keeps them there, and
// otherwise from the table of AttributeTable.h.
#include "lib/Abi/AttributeTable.h"
#include "lib/Runtime/State/SavedState.h"

namespace quench::runtime {
namespace {

using namespace description;

struct Letters {
  bool operator==(Letters other) const {
    return length == other.length && __builtin_memcmp(bytes, other.bytes, length) == 0;
  }

  const char *bytes;
  int64_t length;
};

struct Cursor {
  static Cursor at(int64_t part) {
    int64_t offset = 0;
    __builtin_memcpy(&offset, quench_model.attributes->data + part * sizeof offset, sizeof offset);
    return {quench_model.attributes->data + offset};
  }
  static Cursor ofEntry(int64_t number) { return at(table::Parts::Count + number); }

  int64_t number() {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      bits |= static_cast<uint64_t>(*next & 0x7f) << shift;
      if (!(*next++ & 0x80))
        return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
    }
  }
  Letters text() {
    int64_t length = number();
    return {(next += length) - length, length};
  }

  const char *next;
};

/// Walks the fields of an object, and then the constants of its class.
class Members {
public:
  explicit Members(Value object)
      : object(object), values(Cursor::ofEntry(object.detail)),
        names(Cursor::ofEntry(object.kind == QUENCH_MODULE ? values.number() : object.detail)),
        isModule(names.number()), className(names.text()), fields(names.number()) {}

  bool next() {
    if (++index == fields)
      constants = names.number();
    if (index == fields + constants)
      return false;
    name = names.text();
    if (!isField() || object.kind == QUENCH_MODULE)
      saved = {(isField() ? values : names).text().bytes};
    return true;
  }
  bool isField() const { return index < fields; }

  const Value object;
  Cursor values, names, saved{};
  const bool isModule;
  const Letters className;
  const int64_t fields;
  int64_t constants = 0, index = -1;
  Letters name{};
};

/// Each value that it gives is a new reference.
class Reader {
public:
  explicit Reader(Instance *instance) : instance(instance), attributes(instance) {}

  Value find(const char *path) {
    Cursor root = Cursor::at(table::Parts::Root);
    Value value = decode(root, {}, 0);
    for (const char *rest = path; *rest && !instance->failed;) {
      Letters name{rest, 0};
      while (*rest && *rest++ != '.')
        ++name.length;
      Owned outer(instance, value);
      if (value = member(outer.value, name); value.kind == kMissing) {
        instance->fail() << "the model has no attribute '" << path << "'";
        return kNone;
      }
    }
    return value;
  }

  Value valueOf(const Members &member) {
    if (member.object.kind == QUENCH_OBJECT && member.isField())
      return retain(asSequence(member.object)->items[member.index]);
    Record row = attributes.root[Root::Fields][member.object.detail];
    Record attribute = row && member.isField() ? row[member.index] : Record();
    Cursor saved = member.saved;
    if (!attribute)
      return decode(saved, {}, 0);
    if (Value passedOn = attributes.passedOn(); isObject(passedOn))
      if (const Value *loaded = lookUp(asSequence(passedOn), ofInt(attribute.index)))
        return checked(*loaded);
    if (int64_t slot = attribute.number(Attribute::Slot); slot != kNoSlot)
      return checked(attributes.slot(slot));
    return decode(saved, attribute[Attribute::Initial], 0);
  }

  Value text(Letters letters) { return of(newString(instance, letters.bytes, letters.length)); }

  /// Fails the instance unless all that has been read was whole.
  void checkWhole(Letters path) {
    if (!problem || instance->failed)
      return;
    (instance->fail() << "attribute '").add(path.bytes, path.length) << "' " << problem;
  }

private:
  static constexpr int32_t kMissing = -1;

  Value member(Value object, Letters name) {
    if (object.kind == QUENCH_MODULE || object.kind == QUENCH_OBJECT)
      for (Members members(object); members.next();)
        if (members.name == name)
          return valueOf(members);
    return {kMissing};
  }

  /// A loaded state may name what this compilation lacks, and a quantised tensor is in parts.
  void check(Value value, int64_t depth) {
    if (value.kind == kReference)
      problem = "refers to a weight that the compiled methods do not hold";
    else if (depth > kMaxStateDepth ||
             (value.kind == QUENCH_TUPLE && value.detail != asSequence(value)->length))
      problem = kUnreadable;
    else if (value.kind >= QUENCH_LIST)
      for (int64_t i = 0; !problem && i < asSequence(value)->length; ++i)
        check(asSequence(value)->items[i], depth + 1);
  }

  Value checked(Value value) {
    check(value, 0);
    return retain(value);
  }

  /// `node` is the same value in the state's description, if that has it.
  Value decode(Cursor &cursor, Record node, int64_t depth) {
    auto kind = static_cast<int32_t>(cursor.number());
    if (kind == QUENCH_STRING)
      return text(cursor.text());
    if (kind == QUENCH_TUPLE || kind == QUENCH_COMPLEX)
      return sequence(kind, cursor, node, depth);
    int64_t number = cursor.number();
    if (kind <= QUENCH_FLOAT)
      return {kind, 0, {number}};
    if (kind == QUENCH_DEVICE || kind == QUENCH_MODULE)
      return {kind, static_cast<int32_t>(number), {0}};
    if (kind == QUENCH_LIST || kind == QUENCH_DICT) {
      if (node && attributes.isMutable(node))
        return checked(of(attributes.containerOf(node)));
      Cursor entry = Cursor::ofEntry(number);
      return sequence(kind, entry, node, depth);
    }
    Owned saved(instance,
                kind == QUENCH_TENSOR ? tensor(cursor, static_cast<int32_t>(number)) : kNone);
    if (node && node.kind() == QUENCH_TENSOR)
      if (Value held = attributes.valueOf(node); isObject(held))
        return held;
    if (kind == QUENCH_DEFAULT)
      problem = number ? "holds a large tensor, which the compiled model has only in the form that "
                         "its methods need; name it with --attribute to read it"
                       : kUnreadable;
    return retain(saved.value);
  }

  Value tensor(Cursor &cursor, int32_t detail) {
    Dimension dimensions[QUENCH_MAX_RANK];
    int64_t count = 1;
    for (int32_t d = 0; d < detail >> 8; ++d)
      dimensions[d].size = cursor.number();
    for (int32_t d = detail >> 8; d-- > 0; count *= dimensions[d].size)
      dimensions[d].stride = count;
    Tensor *all = quench_model.attributes;
    char *data = all->data + __builtin_align_up(cursor.next - all->data, table::kAlignment);
    cursor.next = data + count * elementBytes(detail & 0xff);
    return of(newAlias(instance, all, data, detail, dimensions));
  }

  Value sequence(int32_t kind, Cursor &cursor, Record node, int64_t depth) {
    if (depth > kMaxStateDepth)
      return instance->fail("an attribute's containers nest too deeply to be read");
    Owned items(instance, of(newSequence(instance, QUENCH_LIST, nullptr, 0)));
    int64_t count = cursor.number();
    for (int64_t i = 0; i < count && !instance->failed; ++i) {
      bool hasNode = node && firstItemOf(node) + i < node.count();
      Owned item(instance,
                 decode(cursor, hasNode ? node[firstItemOf(node) + i] : Record(), depth + 1));
      append(instance, asSequence(items.value), item.value);
    }
    if (instance->failed)
      return kNone;
    const Value *first = asSequence(items.value)->items;
    return of(kind == QUENCH_DICT ? newDictionary(instance, first, count)
                                  : newSequence(instance, kind, first, count));
  }

  static constexpr const char *kUnreadable = "holds a value of a kind that cannot leave the model";

  Instance *instance;
  Attributes attributes;
  const char *problem = nullptr;
};

Letters lettersOf(const char *text) { return {text, static_cast<int64_t>(__builtin_strlen(text))}; }

/// Takes over both.
void put(Instance *instance, Sequence *dictionary, Value key, Value value) {
  Owned heldKey(instance, key), heldValue(instance, value);
  if (!instance->failed)
    assign(instance, dictionary, key, value);
}

} // namespace

Value readAttribute(Instance *instance, const char *path) {
  Reader reader(instance);
  Value value = reader.find(path);
  reader.checkWhole(lettersOf(path));
  return value;
}

Value readAttributeNames(Instance *instance, const char *path) {
  Reader reader(instance);
  Owned module(instance, reader.find(path));
  if (module.value.kind != QUENCH_MODULE || !Members(module.value).isModule)
    return kNone;
  Sequence *names = newSequence(instance, QUENCH_LIST, nullptr, 0);
  for (Members members(module.value); !instance->failed && members.next();)
    append(instance, names, Owned(instance, reader.text(members.name)).value);
  return of(names);
}

Value readFields(Instance *instance, Value object) {
  if (object.kind != QUENCH_MODULE && object.kind != QUENCH_OBJECT)
    return instance->fail("only an object or an enum's member has fields");
  Reader reader(instance);
  Members members(object);
  Sequence *all = newDictionary(instance, nullptr, 0);
  put(instance, all, reader.text(lettersOf(QUENCH_CLASS_KEY)), reader.text(members.className));
  while (!instance->failed && members.next()) {
    put(instance, all, reader.text(members.name), reader.valueOf(members));
    reader.checkWhole(members.name);
  }
  return of(all);
}

Value readExtraFiles(Instance *instance) {
  Reader reader(instance);
  Cursor cursor = Cursor::at(table::Parts::ExtraFiles);
  Sequence *all = newDictionary(instance, nullptr, 0);
  for (int64_t left = cursor.number(); left > 0 && !instance->failed; left -= 2) {
    Value name = reader.text(cursor.text());
    put(instance, all, name, reader.text(cursor.text()));
  }
  return of(all);
}

} // namespace quench::runtime
