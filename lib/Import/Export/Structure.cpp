#include "lib/Import/Export/Structure.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace quench::exported {
namespace {

constexpr const char *kName = "structure of arguments or results";

/// The keys among what a class has saved beside its parts, if they are there.
const json::Array *keysIn(const json::Value &context, size_t count) {
  if (const json::Object *table = context.getAsObject()) // Of a defaultdict.
    return table->getArray("dict_context");
  const json::Array *items = context.getAsArray();
  // A dataclass has the names of its fields, and then of those that are None.
  if (items && items->size() == 2 && items->front().getAsArray())
    items = items->front().getAsArray();
  return items && items->size() == count ? items : nullptr;
}

void addKeys(Structure &dict, const json::Array &keys) {
  dict.hasIntegerKeys = !keys.empty() && keys.front().getAsInteger();
  for (const json::Value &key : keys)
    if (dict.hasIntegerKeys ? key.getAsInteger().has_value() : key.getAsString().has_value())
      dict.keys.push_back(dict.hasIntegerKeys ? std::to_string(key.getAsInteger().value_or(0))
                                              : key.getAsString().value_or("").str());
  if (dict.keys.size() != dict.children.size() ||
      StringSet(llvm::from_range, dict.keys).size() != keys.size())
    dict.keys.clear();
}

Structure structureOf(Json spec, std::optional<Json> namedTuples, size_t firstLeaf) {
  Structure own{.firstLeaf = firstLeaf};
  std::optional<Json> type = spec.find("type"), given = spec.find("context");
  if (!type) {
    own.leaves = 1;
    return own;
  }
  for (Json child : spec["children_spec"].items())
    own.leaves +=
        own.children.emplace_back(structureOf(child, namedTuples, firstLeaf + own.leaves)).leaves;

  StringRef name = type->text();
  json::Value context = given ? given->raw() : nullptr;
  if (StringRef text = context.getAsString().value_or(""); text.starts_with("["))
    context = parseJson(text, kName);
  const json::Array *keys = keysIn(context, own.children.size());
  if (keys)
    addKeys(own, *keys);
  bool hasKeys = keys && own.keys.size() == own.children.size();
  if (!hasKeys && name.ends_with_insensitive("dict"))
    throw BadFile("takes or gives a dictionary whose keys are neither all strings nor all ints");
  own.kind = hasKeys                                             ? Structure::Dict
             : name.ends_with("list") || name.ends_with("deque") ? Structure::List
                                                                 : Structure::Tuple;
  if (hasKeys)
    return own;
  if (auto tuple =
          namedTuples ? namedTuples->find(context.getAsString().value_or("")) : std::nullopt)
    for (Json field : (*tuple)["field_names"].items())
      own.keys.push_back(field.text().str());
  while (own.keys.size() < own.children.size())
    own.keys.push_back(std::to_string(own.keys.size()));
  own.keys.resize(own.children.size());
  return own;
}

} // namespace

Structure Structure::parse(StringRef text, std::optional<Json> namedTuples) {
  json::Value all = parseJson(text, kName);
  std::vector<Json> parts = Json(all, kName).items();
  if (parts.size() != 2 || parts[0].integer() != 1)
    throw BadFile(Twine("has a later version of its ") + kName + " than 1");
  return structureOf(parts[1], namedTuples, 0);
}

const Structure *Structure::child(StringRef key) const {
  size_t index = find(keys, key) - keys.begin();
  if (index == keys.size() && key.getAsInteger(10, index))
    return nullptr;
  return index < children.size() ? &children[index] : nullptr;
}

} // namespace quench::exported
