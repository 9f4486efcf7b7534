// Fuzzes the reader of .pt2 archives. An input is a JSON object of records, which is then zipped.
#include "lib/Formats/Zip.h"
#include "lib/Import/Export/ExportedProgram.h"
#include "test/fuzz/Importing.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <deque>
#include <random>

using namespace llvm;

void quench::fuzz(StringRef bytes) {
  std::optional<json::Value> records = expectedToOptional(json::parse(bytes));
  if (!records || !records->getAsObject())
    return;
  std::deque<std::string> texts;
  std::vector<ZipMember> members{{"archive_format", "pt2"}};
  for (const auto &[name, record] : *records->getAsObject())
    members.push_back(
        {name.str(), record.getAsString().value_or(texts.emplace_back(formatv("{0}", record)))});
  std::string archive;
  raw_string_ostream stream(archive);
  if (!errorToBool(writeZip(members, stream)))
    importAndEvaluate([&](mlir::MLIRContext *context) {
      return importExportedProgram(context, "fuzzed", archive);
    });
}

using Places = std::vector<std::pair<StringRef, json::Value *>>;

static void collect(StringRef key, json::Value &value, Places &places) {
  places.emplace_back(key, &value);
  if (json::Array *items = value.getAsArray())
    for (json::Value &item : *items)
      collect("", item, places);
  if (json::Object *fields = value.getAsObject())
    for (auto &[name, field] : *fields)
      collect(name, field, places);
}

/// Keeps the text JSON. Most often, a value gives way to another that has the same key.
extern "C" size_t LLVMFuzzerCustomMutator(char *bytes, size_t count, size_t maxCount,
                                          unsigned seed) {
  std::optional<json::Value> all = expectedToOptional(json::parse({bytes, count}));
  if (!all)
    return count;
  std::minstd_rand random(seed);
  Places places;
  collect("", *all, places);
  auto [key, value] = places[random() % places.size()];
  constexpr int64_t kNumbers[] = {0, 1, -1, 2, 5, -7, 17, 1LL << 40, INT64_MAX, INT64_MIN};
  if (json::Array *items = value->getAsArray(); items && !items->empty() && random() % 2) {
    std::vector<json::Value> others(items->begin(), items->end());
    auto place = others.begin() + static_cast<int64_t>(random() % others.size());
    random() % 2 ? others.erase(place) : others.insert(place, (*items)[random() % items->size()]);
    *value = json::Array(others);
  } else if (value->getAsInteger()) {
    *value = kNumbers[random() % std::size(kNumbers)];
  } else if (std::optional<StringRef> given = value->getAsString(); given && random() % 2) {
    std::string text = given->str() + std::string(8, ' ');
    text.resize(LLVMFuzzerMutate(text.data(), given->size(), text.size()));
    *value = json::isUTF8(text) ? text : json::fixUTF8(text);
  } else {
    if (random() % 8 != 0)
      erase_if(places, [&](auto place) { return place.first != key; });
    *value = json::Value(*places[random() % places.size()].second);
  }
  std::string text = formatv("{0}", *all);
  return text.size() > maxCount ? count : copy(text, bytes) - bytes;
}
