#include "lib/Import/Export/Json.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace llvm;

namespace quench::exported {

// LLVM's parser recurses without a limit, and knows only standard JSON.
json::Value parseJson(StringRef text, StringRef name) {
  constexpr int kMaxDepth = 256;
  std::string standard;
  int depth = 0;
  for (StringRef rest = text; !rest.empty();) {
    size_t length = 1;
    if (rest[0] == '"') {
      while (length < rest.size() && rest[length] != '"')
        length += rest[length] == '\\' ? 2 : 1;
      ++length;
    }
    depth += (rest[0] == '[' || rest[0] == '{') - (rest[0] == ']' || rest[0] == '}');
    if (depth > kMaxDepth)
      throw BadFile("nests its " + name + " more than " + Twine(kMaxDepth) + " deep");
    StringRef quote;
    for (StringRef word : {"Infinity", "-Infinity", "NaN"})
      if (rest.starts_with(word))
        std::tie(length, quote) = std::pair(word.size(), "\"");
    standard.append(quote).append(rest.take_front(length)).append(quote);
    rest = rest.substr(length);
  }
  Expected<json::Value> value = json::parse(standard);
  if (!value)
    throw BadFile("is damaged: its " + name + " is no JSON: " + toString(value.takeError()));
  return std::move(*value);
}

void Json::expected(StringRef what) const {
  throw BadFile("is damaged: '" + key + "' should be " + what);
}

std::optional<Json> Json::find(StringRef field) const {
  const json::Object *object = value->getAsObject();
  if (!object)
    expected("an object");
  auto found = object->find(field);
  if (found == object->end() || found->second.getAsNull())
    return std::nullopt;
  return Json(found->second, found->first);
}

Json Json::operator[](StringRef field) const {
  if (std::optional<Json> found = find(field))
    return *found;
  throw BadFile("is damaged: '" + key + "' lacks '" + field + "'");
}

std::vector<Json> Json::items() const {
  if (!value->getAsArray())
    expected("a list");
  std::vector<Json> all;
  for (const json::Value &item : *value->getAsArray())
    all.emplace_back(item, key);
  return all;
}

std::vector<std::pair<StringRef, Json>> Json::fields() const {
  if (!value->getAsObject())
    expected("an object");
  std::vector<std::pair<StringRef, Json>> all;
  for (const auto &[name, field] : *value->getAsObject())
    all.emplace_back(name, Json(field, name));
  sort(all, less_first());
  return all;
}

std::pair<StringRef, Json> Json::choice() const {
  std::vector<std::pair<StringRef, Json>> all = fields();
  if (all.size() != 1)
    expected("an object with one field");
  return all[0];
}

StringRef Json::text() const {
  if (std::optional<StringRef> string = value->getAsString())
    return *string;
  expected("a string");
}

int64_t Json::integer() const {
  if (std::optional<int64_t> number = value->getAsInteger())
    return *number;
  expected("an integer of 64 bits");
}

double Json::real() const {
  if (auto number = StringSwitch<std::optional<double>>(value->getAsString().value_or(""))
                        .Case("Infinity", INFINITY)
                        .Case("-Infinity", -INFINITY)
                        .Case("NaN", NAN)
                        .Default(value->getAsNumber()))
    return *number;
  expected("a number");
}

bool Json::boolean() const {
  if (std::optional<bool> truth = value->getAsBoolean())
    return *truth;
  expected("true or false");
}

} // namespace quench::exported
