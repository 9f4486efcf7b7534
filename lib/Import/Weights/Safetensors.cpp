#include "lib/Import/Weights/Safetensors.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/NumPy.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace quench {
namespace {

struct Entry {
  std::string name, dtype;
  std::vector<int64_t> sizes, range; ///< The range is in bytes, from the end of the header.
};

[[noreturn]] void rejectDamaged(const Twine &why) { throw BadFile(kCutOff + (": " + why)); }

/// LLVM's parser recurses without a limit.
bool nestsTooDeeply(StringRef header) {
  constexpr int kMaxDepth = 32;
  int depth = 0;
  bool inString = false;
  for (size_t index = 0; index < header.size() && depth <= kMaxDepth; ++index)
    if (char c = header[index]; c == '"')
      inString = !inString;
    else if (inString)
      index += c == '\\';
    else
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  return depth > kMaxDepth;
}

/// In the order of their elements.
std::vector<Entry> entriesOf(StringRef header) {
  std::optional<json::Value> parsed =
      nestsTooDeeply(header) ? std::nullopt : expectedToOptional(json::parse(header));
  const json::Object *tensors = parsed ? parsed->getAsObject() : nullptr;
  if (!tensors)
    rejectDamaged("its header is not a table of tensors in JSON");
  std::vector<Entry> entries;
  for (const auto &[name, description] : *tensors) {
    if (name == "__metadata__")
      continue;
    Entry &entry = entries.emplace_back(Entry{name.str()});
    json::Path::Root root;
    json::ObjectMapper fields(description, root);
    if (!fields || !fields.map("dtype", entry.dtype) || !fields.map("shape", entry.sizes) ||
        !fields.map("data_offsets", entry.range) || entry.range.size() != 2)
      rejectDamaged(entry.name + " lacks a dtype, a shape or its two data_offsets");
  }
  sort(entries, [](const Entry &a, const Entry &b) {
    return std::tie(a.range, a.name) < std::tie(b.range, b.name);
  });
  return entries;
}

DType dtypeOf(const Entry &entry) {
  std::optional<DType> dtype = parseDType(StringRef(entry.dtype).lower());
  if (!dtype)
    throw BadFile("holds " + entry.name + ", whose dtype " + entry.dtype + " is not supported");
  return *dtype;
}

} // namespace

Weights readSafetensors(StringRef file) {
  uint64_t headerBytes = support::endian::read64le(file.data());
  StringRef rest = file.drop_front(sizeof headerBytes);
  if (headerBytes > rest.size())
    rejectDamaged("it ends within its header");
  StringRef elements = rest.drop_front(headerBytes);

  Weights weights;
  int64_t end = 0;
  for (const Entry &entry : entriesOf(rest.take_front(headerBytes))) {
    DType dtype = dtypeOf(entry);
    if (!areValidSizes(entry.sizes))
      throw BadFile("holds " + entry.name + ", whose shape is beyond the limits");
    int64_t bytes = runtime::elementBytes(dtype);
    for (int64_t size : entry.sizes)
      bytes *= size;
    // The format allows no gaps and no overlaps, so a small file cannot ask for much memory.
    if (entry.range[0] != end || entry.range[1] != end + bytes)
      rejectDamaged("the data_offsets of " + entry.name + " do not fit its shape or its neighbour");
    if (bytes > std::ssize(elements) - end)
      rejectDamaged("it ends within " + entry.name);
    weights[entry.name] = Weight::dense(dtype, entry.sizes, elements.substr(end, bytes));
    end += bytes;
  }
  if (end != std::ssize(elements))
    rejectDamaged("it has bytes that belong to no tensor");
  return weights;
}

} // namespace quench
