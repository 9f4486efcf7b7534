#include "lib/Formats/Zip.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

#include <zip.h>

using llvm::StringRef;

namespace quench {

template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, decltype([](Object *object) { destroy(object); })>;
using Source = Owned<zip_source_t, zip_source_free>;

/// Gives null on failure. The archive holds a reference of its own to the source.
static zip_t *openArchive(const Source &source, int flags) {
  zip_t *archive = source ? zip_open_from_source(source.get(), flags, nullptr) : nullptr;
  if (archive)
    zip_source_keep(source.get());
  return archive;
}

static Source sourceOf(StringRef bytes) {
  return Source(zip_source_buffer_create(bytes.data(), bytes.size(), /*freep=*/0, nullptr));
}

void ZipEntry::checkMethod() const {
  constexpr uint64_t kBestRatio = 1032; // Of deflate.
  if (!isStoredOrDeflated)
    throw BadFile("is encrypted, or compressed by a method other than deflate");
  if (size / kBestRatio > storedSize)
    throw BadFile(kCutOff);
}

void ZipEntry::checkContents(StringRef contents) const {
  checkSum(llvm::crc32(llvm::arrayRefFromStringRef(contents)));
}

void ZipEntry::checkSum(uint32_t ofContents) const {
  // PyTorch can be told to leave the checksums at zero.
  if (checksum != 0 && ofContents != checksum)
    throw BadFile("is damaged: the checksum of " + name + " is wrong");
}

ZipReader::ZipReader(StringRef file)
    : archive(openArchive(sourceOf(file), ZIP_RDONLY), zip_discard) {
  BadFile damaged(llvm::Twine(kCutOff) + ": the zip directory at its end cannot be read");
  if (!archive)
    throw damaged;
  uint64_t room = file.size();
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t stat;
    // Entries that overlap could fill any memory.
    if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &stat) != 0 || stat.comp_size > room)
      throw damaged;
    room -= stat.comp_size;
    all.push_back({stat.name, stat.index, stat.size, stat.comp_size, stat.crc,
                   stat.encryption_method == ZIP_EM_NONE &&
                       (stat.comp_method == ZIP_CM_STORE || stat.comp_method == ZIP_CM_DEFLATE)});
  }
}

// libzip compares the checksum, also one of zero, only when it is asked to read past the end.
Bytes ZipReader::read(const ZipEntry &entry) const {
  entry.checkMethod();
  Bytes bytes = allocateBytes(entry.size);
  Owned<zip_file_t, zip_fclose> file(zip_fopen_index(archive.get(), entry.index, 0));
  if (!file ||
      std::cmp_not_equal(zip_fread(file.get(), bytes->getBufferStart(), entry.size), entry.size))
    throw BadFile(kCutOff);
  entry.checkContents(viewOf(bytes));
  return bytes;
}

static bool add(zip_t *archive, const ZipMember &member) {
  constexpr uint16_t kFirstOf1980 = 0x21;
  Source contents = sourceOf(member.contents);
  int64_t index = zip_file_add(archive, member.name.c_str(), contents.get(), ZIP_FL_ENC_GUESS);
  if (index < 0)
    return false;
  zip_source_keep(contents.get());
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFirstOf1980, 0) == 0;
}

llvm::Error writeZip(llvm::ArrayRef<ZipMember> members, llvm::raw_ostream &output) {
  auto fail = [](const char *why) {
    return llvm::createStringError(llvm::Twine("cannot make a zip file: ") + why);
  };
  Source file = sourceOf({});
  zip_t *archive = openArchive(file, ZIP_TRUNCATE);
  if (!archive)
    return fail("out of memory");
  zip_set_archive_flag(archive, ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  if (!llvm::all_of(members, [&](const ZipMember &member) { return add(archive, member); }) ||
      zip_close(archive) != 0) {
    auto discard = llvm::make_scope_exit([&] { zip_discard(archive); });
    return fail(zip_strerror(archive));
  }
  char chunk[1 << 16];
  int64_t count = zip_source_open(file.get());
  while (count >= 0 && (count = zip_source_read(file.get(), chunk, sizeof chunk)) > 0)
    output.write(chunk, count);
  return count < 0 ? fail(zip_error_strerror(zip_source_error(file.get())))
                   : llvm::Error::success();
}

} // namespace quench
