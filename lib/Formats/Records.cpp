#include "lib/Formats/Records.h"

#include "lib/Formats/BadFile.h"

#include "llvm/Support/Path.h"

#include <set>

using namespace llvm;

namespace quench {

static bool isClutter(const ZipEntry &entry) {
  StringRef base = StringRef(entry.name).substr(entry.name.find_last_of("/\\") + 1);
  return base.starts_with("._") ||
         is_contained({"", ".DS_Store", "Thumbs.db", "desktop.ini"}, base);
}

static std::string pathOf(const ZipEntry &entry) {
  return sys::path::convert_to_slash(entry.name, sys::path::Style::windows);
}

std::vector<ZipEntry> recordsOf(const ZipReader &zip) {
  std::vector<ZipEntry> records = zip.entries().vec();
  erase_if(records, isClutter);
  std::set<std::pair<size_t, std::string>> folders; // By their depths.
  for (const ZipEntry &entry : records) {
    std::string path = "/" + pathOf(entry);
    // torch.package keeps the scripted modules among its objects in .data.
    if (StringRef folder = path; folder.consume_back("/data.pkl") && !folder.contains("/.data/"))
      folders.emplace(folder.count('/'), path.substr(1, folder.size()));
  }
  if (folders.empty())
    return records;
  auto [depth, folder] = folders.extract(folders.begin()).value();
  if (!folders.empty() && folders.begin()->first == depth)
    throw BadFile("holds several folders with a data.pkl; zip only one of them");
  erase_if(records, [&](const ZipEntry &entry) { return !pathOf(entry).starts_with(folder); });
  for (ZipEntry &entry : records)
    entry.name = pathOf(entry).substr(folder.size());
  return records;
}

} // namespace quench
