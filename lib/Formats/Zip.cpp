#include "lib/Formats/Zip.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace llvm;
using namespace llvm::support::endian;

namespace quench {

constexpr uint16_t kDeflate = 8;

/// The bytes from `offset` on, if a record with this signature and length starts there.
static std::optional<StringRef> recordAt(StringRef file, uint64_t offset, StringRef signature,
                                         size_t length) {
  StringRef rest = file.substr(offset);
  if (rest.size() < length || !rest.starts_with(signature))
    return std::nullopt;
  return rest;
}

/// The numbers that 32 bits do not hold are in the extra field with the tag 1.
static void widen(ZipEntry &entry, StringRef extra) {
  while (extra.size() >= 4 && read16le(extra.data()) != 1)
    extra = extra.substr(4 + read16le(extra.data() + 2));
  extra = extra.substr(4);
  for (uint64_t *number : {&entry.size, &entry.storedSize, &entry.offset})
    if (*number == UINT32_MAX && extra.size() >= sizeof *number) {
      *number = read64le(extra.data());
      extra = extra.drop_front(sizeof *number);
    }
}

static ZipEntry::Method methodOf(uint16_t flags, uint16_t method) {
  constexpr uint16_t kEncrypted = 1;
  if (flags & kEncrypted || (method != 0 && method != kDeflate))
    return ZipEntry::Other;
  return method == kDeflate ? ZipEntry::Deflated : ZipEntry::Stored;
}

static bool isClutter(const ZipEntry &entry) {
  StringRef base = StringRef(entry.name).substr(entry.name.find_last_of("/\\") + 1);
  return base.starts_with("._") ||
         is_contained({"", ".DS_Store", "Thumbs.db", "desktop.ini"}, base);
}

std::optional<std::vector<ZipEntry>> readZipDirectory(StringRef file) {
  constexpr size_t kEnd = 22, kMaxCommentLength = 65535, kLocator = 20, kEnd64 = 56, kEntry = 46;
  StringRef tail = file.take_back(kEnd + kMaxCommentLength);
  // The record's own numbers may spell its signature.
  size_t found = tail.size() < kEnd ? StringRef::npos : tail.drop_back(kEnd - 4).rfind("PK\5\6");
  if (found == StringRef::npos)
    return std::nullopt;
  size_t end = file.size() - tail.size() + found;
  uint64_t count = read16le(file.data() + end + 10), offset = read32le(file.data() + end + 16);
  if (auto locator = recordAt(file, end - kLocator, "PK\6\7", kLocator)) {
    auto end64 = recordAt(file, read64le(locator->data() + 8), "PK\6\6", kEnd64);
    if (!end64)
      return std::nullopt;
    count = read64le(end64->data() + 32);
    offset = read64le(end64->data() + 48);
  }

  std::vector<ZipEntry> entries;
  while (entries.size() < count) {
    auto entry = recordAt(file, offset, "PK\1\2", kEntry);
    if (!entry)
      return std::nullopt;
    const char *fields = entry->data();
    entries.push_back({entry->substr(kEntry, read16le(fields + 28)).str(), read32le(fields + 16),
                       methodOf(read16le(fields + 8), read16le(fields + 10)), read32le(fields + 24),
                       read32le(fields + 20), read32le(fields + 42)});
    widen(entries.back(), entry->substr(kEntry + read16le(fields + 28), read16le(fields + 30)));
    offset += kEntry + read16le(fields + 28) + read16le(fields + 30) + read16le(fields + 32);
  }
  erase_if(entries, isClutter);
  return entries;
}

bool keepSavedFolder(std::vector<ZipEntry> &entries) {
  auto pathOf = [](const ZipEntry &entry) {
    return sys::path::convert_to_slash(entry.name, sys::path::Style::windows);
  };
  std::set<std::pair<size_t, std::string>> folders; // By their depths.
  for (const ZipEntry &entry : entries) {
    std::string path = "/" + pathOf(entry);
    // torch.package keeps the scripted modules among its objects in .data.
    if (StringRef folder = path; folder.consume_back("/data.pkl") && !folder.contains("/.data/"))
      folders.emplace(folder.count('/'), path.substr(1, folder.size()));
  }
  if (folders.empty())
    return true;
  auto [depth, folder] = folders.extract(folders.begin()).value();
  erase_if(entries, [&](const ZipEntry &entry) { return !pathOf(entry).starts_with(folder); });
  for (ZipEntry &entry : entries)
    entry.name = pathOf(entry).substr(folder.size());
  return folders.empty() || folders.begin()->first > depth;
}

/// In the form with 64 bits, which holds any size.
std::string writeZipDirectory(ArrayRef<ZipEntry> entries, StringRef folder, uint64_t offset) {
  constexpr uint16_t kVersion = 45, kExtra = 24;
  constexpr uint64_t kRestOfEnd = 44;
  std::string bytes;
  raw_string_ostream stream(bytes);
  Writer out(stream, endianness::little);
  for (const ZipEntry &entry : entries) {
    uint16_t method = entry.method == ZipEntry::Deflated ? kDeflate : 0;
    std::string name = (folder + entry.name).str().substr(0, UINT16_MAX);
    stream << "PK\1\2";
    out.write<uint16_t>({kVersion, kVersion, /*flags=*/0, method, /*time=*/0, /*date=*/0});
    out.write<uint32_t>({entry.checksum, UINT32_MAX, UINT32_MAX});
    out.write<uint16_t>({static_cast<uint16_t>(name.size()), kExtra + 4, 0, 0, 0, 0, 0});
    out.write<uint32_t>(UINT32_MAX);
    stream << name;
    out.write<uint16_t>({/*tag=*/1, kExtra});
    out.write<uint64_t>({entry.size, entry.storedSize, entry.offset});
  }
  uint64_t size = bytes.size();
  stream << "PK\6\6";
  out.write(kRestOfEnd);
  out.write<uint16_t>({kVersion, kVersion, 0, 0, 0, 0});
  out.write<uint64_t>({entries.size(), entries.size(), size, offset});
  stream << "PK\6\7";
  out.write<uint32_t>(0);
  out.write(offset + size);
  out.write<uint32_t>(/*disks=*/1);
  stream << "PK\5\6";
  out.write<uint32_t>({0, UINT32_MAX, UINT32_MAX, UINT32_MAX});
  out.write<uint16_t>(0);
  return bytes;
}

} // namespace quench
