#include "lib/Import/TorchScript/Loading/ArchiveFile.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Records.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

namespace quench {

using llvm::ArrayRef;
using llvm::StringRef;

/// Leaves out a record that only repeats another.
static std::vector<ZipEntry> checkedRecords(const ZipReader &zip) {
  std::vector<ZipEntry> records;
  llvm::StringMap<uint32_t> checksums;
  for (const ZipEntry &record : recordsOf(zip)) {
    record.checkMethod();
    auto [known, isNew] = checksums.try_emplace(record.name, record.checksum);
    if (known->second != record.checksum)
      throw BadFile("is damaged: it has two entries named " + record.name);
    if (isNew)
      records.push_back(record);
  }
  if (!checksums.contains("version") && !checksums.contains(".data/version"))
    throw BadFile("lacks .data/version, which tells what its operators mean; if you have zipped it "
                  "yourself, take the hidden files too");
  return records;
}

/// Whether all entries are records, and lie in one folder that is not nested.
static bool isAsSaved(ArrayRef<ZipEntry> entries, ArrayRef<ZipEntry> records) {
  StringRef folder = StringRef(entries.front().name).split('/').first;
  return std::ranges::equal(entries, records, [&](const ZipEntry &entry, const ZipEntry &record) {
    return entry.name == (folder + "/" + record.name).str();
  });
}

static std::unique_ptr<llvm::MemoryBuffer> zipAgain(const ZipReader &zip,
                                                    ArrayRef<ZipEntry> records) {
  std::vector<Bytes> contents;
  std::vector<ZipMember> members;
  for (const ZipEntry &record : records)
    members.push_back({"archive/" + record.name, viewOf(contents.emplace_back(zip.read(record)))});
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (llvm::Error error = writeZip(members, stream))
    throw BadFile("cannot be read: " + llvm::toString(std::move(error)));
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         /*RequiresNullTerminator=*/false);
}

ArchiveFile::ArchiveFile(const std::string &path) {
  std::unique_ptr<llvm::MemoryBuffer> saved = mapFile(path);
  ZipReader zip(saved->getBuffer());
  all = checkedRecords(zip);
  if (!isAsSaved(zip.entries(), all))
    zippedAgain = zipAgain(zip, all);
  else if (std::error_code problem = llvm::sys::fs::openFileForRead(path, descriptor))
    throw BadFile("cannot be read: " + problem.message());
  bytes = (zippedAgain ? zippedAgain : saved)->getBufferSize();
}

ArchiveFile::~ArchiveFile() {
  if (!zippedAgain)
    (void)llvm::sys::fs::closeFile(descriptor);
}

size_t ArchiveFile::read(uint64_t position, void *target, size_t count, const char *) const {
  llvm::MutableArrayRef<char> rest(static_cast<char *>(target), count);
  if (zippedAgain)
    return llvm::copy(zippedAgain->getBuffer().substr(position, count), rest.data()) - rest.data();
  while (size_t more =
             llvm::expectedToOptional(llvm::sys::fs::readNativeFileSlice(
                                          descriptor, rest, position + count - rest.size()))
                 .value_or(0))
    rest = rest.drop_front(more);
  return count - rest.size();
}

} // namespace quench
