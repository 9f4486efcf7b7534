#include "lib/Import/TorchScript/Loading/ArchiveFile.h"

#include "lib/Import/OtherFormats.h"

#include "llvm/ADT/StringMap.h"

namespace quench {

using llvm::StringRef;

static std::vector<ZipEntry> recordsOf(StringRef file) {
  if (!file.starts_with("PK\3\4"))
    throw BadFile(describeOtherFile(file));
  std::optional<std::vector<ZipEntry>> entries = readZipDirectory(file);
  if (!entries)
    throw BadFile("is cut off or damaged: the zip directory at its end cannot be read");
  if (!keepSavedFolder(*entries))
    throw BadFile(kSeveralSaved.str());
  if (std::optional<std::string> other = describeOtherZip(*entries))
    throw BadFile(*other);
  llvm::StringMap<uint32_t> checksums;
  for (const ZipEntry &entry : *entries) {
    if (entry.method == ZipEntry::Other)
      throw BadFile(kOtherMethod.str());
    if (checksums.try_emplace(entry.name, entry.checksum).first->second != entry.checksum)
      throw BadFile("is damaged: it has two entries named " + entry.name);
  }
  if (!checksums.contains("version") && !checksums.contains(".data/version"))
    throw BadFile("lacks .data/version, which tells what its operators mean; if you have zipped it "
                  "yourself, take the hidden files too");
  return *entries;
}

ArchiveFile::ArchiveFile(const std::string &path) {
  auto opened =
      llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!opened)
    throw BadFile("cannot be read: " + opened.getError().message());
  file = std::move(*opened);
  records = recordsOf(file->getBuffer());
  directory = writeZipDirectory(records, "archive/", file->getBufferSize());
}

size_t ArchiveFile::read(uint64_t position, void *target, size_t count, const char *) const {
  StringRef first = file->getBuffer().substr(position, count);
  StringRef second = StringRef(directory).substr(position + first.size() - file->getBufferSize(),
                                                 count - first.size());
  llvm::copy(second, llvm::copy(first, static_cast<char *>(target)));
  return first.size() + second.size();
}

} // namespace quench
