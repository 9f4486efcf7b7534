#include "lib/Support/Files.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

using namespace llvm;

namespace quench {

static Error cannotWrite(StringRef path, const Twine &why) {
  return createStringError("cannot write " + path + ": " + why);
}

static bool isSpecial(StringRef path) {
  return sys::fs::exists(path) && !sys::fs::is_regular_file(path);
}

Error replaceFile(StringRef path, function_ref<Error(StringRef)> produce) {
  if (isSpecial(path))
    return cannotWrite(path, "it is not a regular file");
  // The pattern's own percent signs are the only ones to be replaced.
  SmallString<128> suffix;
  sys::fs::createUniquePath(".%%%%%%%%.tmp", suffix, /*MakeAbsolute=*/false);
  std::string temporary = (path + suffix).str();
  std::error_code problem;
  raw_fd_ostream claim(temporary, problem, sys::fs::CD_CreateNew);
  if (problem)
    return cannotWrite(path, problem.message());
  claim.close();
  sys::RemoveFileOnSignal(temporary);
  auto removal = make_scope_exit([&] { (void)sys::fs::remove(temporary); });

  if (Error error = produce(temporary))
    return error;
  problem = sys::fs::rename(temporary, path);
  return problem ? cannotWrite(path, problem.message()) : Error::success();
}

Error writeFile(StringRef path, function_ref<Error(raw_pwrite_stream &)> write) {
  auto writeTo = [&](StringRef file) {
    std::error_code problem;
    raw_fd_ostream stream(file, problem);
    if (problem)
      return cannotWrite(path, problem.message());
    Error error = write(stream);
    stream.flush();
    problem = stream.error();
    stream.clear_error();
    return error || !problem ? std::move(error) : cannotWrite(path, problem.message());
  };
  return path == "-" || isSpecial(path) ? writeTo(path) : replaceFile(path, writeTo);
}

Error writeFile(StringRef path, StringRef contents) {
  return writeFile(path, [&](raw_ostream &stream) {
    stream << contents;
    return Error::success();
  });
}

Error writeWithCompanions(StringRef path, ArrayRef<Companion> companions,
                          function_ref<Error(raw_pwrite_stream &)> write) {
  if (companions.empty())
    return writeFile(path, write);
  std::string beside =
      (path.drop_back(sys::path::extension(path).size()) + companions[0].suffix).str();
  if (std::optional<std::string> old = expectedToOptional(readFile(beside));
      old && !old->empty() && !StringRef(*old).split('\n').first.contains(kGeneratedMark))
    return cannotWrite(beside,
                       "Quench did not write the file that is there; give the output another name");
  return replaceFile(beside, [&](StringRef temporary) {
    Error error = writeFile(temporary, companions[0].text);
    return error ? std::move(error) : writeWithCompanions(path, companions.drop_front(), write);
  });
}

Expected<std::string> readFile(StringRef path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("cannot read " + path + ": " + file.getError().message());
  return (*file)->getBuffer().str();
}

} // namespace quench
