#include "lib/Support/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <unistd.h>

using namespace llvm;

namespace quench {
namespace {

constexpr StringLiteral kDescriptors = "/proc/self/fd/";

Error cannotWrite(const Twine &what, const Twine &why) {
  return createStringError("cannot write " + what + ": " + why);
}

std::string aScratchFile() {
  SmallString<128> folder;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  return ("a temporary file in " + folder).str();
}

bool isSpecial(StringRef path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || path.starts_with(kDescriptors) ||
         (sys::fs::exists(path) && !sys::fs::is_regular_file(path));
}

/// Some file systems report a lack of room only on closing.
Error fill(raw_fd_ostream &stream, StringRef path, Writer write) {
  Error error = write(stream);
  path == "-" ? stream.flush() : stream.close();
  std::error_code problem = stream.error();
  stream.clear_error();
  if (error || !problem)
    return error;
  return cannotWrite(path == "-"                      ? "to standard output"
                     : path.starts_with(kDescriptors) ? aScratchFile()
                                                      : path.str(),
                     problem.message());
}

/// Opens a new, private file to those who could use the one that it replaces, and to no others.
/// What the file system or the user's rights do not allow stays private.
void inheritAccess(int descriptor, const sys::fs::file_status &earlier) {
  constexpr uint32_t kUnchanged = -1;
  sys::fs::perms mode = earlier.permissions() & sys::fs::all_all;
  if (sys::fs::changeFileOwnership(descriptor, kUnchanged, earlier.getGroup()))
    mode &= ~sys::fs::group_all;
  (void)sys::fs::setPermissions(descriptor, mode);
  (void)sys::fs::changeFileOwnership(descriptor, earlier.getUser(), kUnchanged);
}

/// Writes a temporary file, and lets `others` do the same before it takes the place of `path`.
Error replace(StringRef path, Writer write, bool isExecutable, function_ref<Error()> others) {
  // The pattern's own percent signs are the only ones to be replaced.
  SmallString<128> suffix;
  sys::fs::createUniquePath(".%%%%%%%%.tmp", suffix, /*MakeAbsolute=*/false);
  std::string temporary = (path + suffix).str();
  sys::RemoveFileOnSignal(temporary);
  sys::fs::file_status earlier;
  bool exists = !sys::fs::status(path, earlier);
  unsigned mode = exists ? 0600 : isExecutable ? 0777 : 0666;
  int descriptor = -1;
  if (std::error_code problem = sys::fs::openFileForWrite(
          temporary, descriptor, sys::fs::CD_CreateNew, sys::fs::OF_None, mode))
    return cannotWrite(path, problem.message());
  auto removal = make_scope_exit([&] { (void)sys::fs::remove(temporary); });
  if (exists)
    inheritAccess(descriptor, earlier);

  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  if (Error error = fill(stream, path, write))
    return error;
  if (Error error = others ? others() : Error::success())
    return error;
  std::error_code problem = sys::fs::rename(temporary, path);
  return problem ? cannotWrite(path, problem.message()) : Error::success();
}

} // namespace

Error writeFile(StringRef path, Writer write, bool isExecutable) {
  if (!isSpecial(path))
    return replace(path, write, isExecutable, nullptr);
  std::error_code problem;
  raw_fd_ostream stream(path, problem);
  return problem ? cannotWrite(path, problem.message()) : fill(stream, path, write);
}

Error writeWithCompanions(StringRef path, ArrayRef<Companion> companions, Writer write) {
  if (companions.empty())
    return writeFile(path, write);
  std::string beside =
      (path.drop_back(sys::path::extension(path).size()) + companions[0].suffix).str();
  if (isSpecial(beside))
    return cannotWrite(beside, "it is not a regular file");
  if (std::optional<std::string> old = expectedToOptional(readFile(beside));
      old && !old->empty() && !StringRef(*old).split('\n').first.contains(kGeneratedMark))
    return cannotWrite(beside,
                       "Quench did not write the file that is there; give the output another name");
  auto writeText = [&](raw_ostream &stream) {
    stream << companions[0].text;
    return Error::success();
  };
  return replace(beside, writeText, /*isExecutable=*/false,
                 [&] { return writeWithCompanions(path, companions.drop_front(), write); });
}

Expected<std::string> readFile(StringRef path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("cannot read " + path + ": " + file.getError().message());
  return (*file)->getBuffer().str();
}

std::string pathOfDescriptor(int descriptor) { return (kDescriptors + Twine(descriptor)).str(); }

Expected<ScratchFile> ScratchFile::create() {
  int descriptor = -1;
  SmallString<128> name;
  if (std::error_code problem = sys::fs::createTemporaryFile("quench", "", descriptor, name))
    return cannotWrite(aScratchFile(), problem.message());
  (void)sys::fs::remove(name);
  return ScratchFile(descriptor);
}

ScratchFile::~ScratchFile() {
  if (descriptor >= 0)
    close(descriptor);
}

} // namespace quench
