// Opens a compiled model's shared library, for quench.hpp, the Python package and the tools.
#pragma once

#include "quench/quench.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

namespace quench {

enum class LoadFailure {
  BadFile,
  OtherProcessor, ///< The model is whole, and another machine can run it.
};

namespace detail {

/// dlopen maps a file without looking at its length, and a cut-off one would crash the process.
inline std::string problemWithFile(const std::string &path, LoadFailure &failure) {
  std::error_code error;
  uint64_t size = std::filesystem::file_size(path, error);
  if (error)
    return "cannot be read: " + error.message();
  if (size == 0)
    return "is empty";
  Elf64_Ehdr header{};
  std::ifstream file(path, std::ios::binary);
  if (!file)
    return std::string("cannot be read: ") + std::strerror(errno);
  file.read(reinterpret_cast<char *>(&header), sizeof header);
  if (std::memcmp(header.e_ident, "\0asm", 4) == 0)
    return "is WebAssembly; run it from JavaScript, or from Python with quench.load";
  if (std::memcmp(header.e_ident, "!<arch>", 7) == 0)
    return "is a static library, for a linker; compile the model to a .so file to load it";
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return "is not a compiled model; make one with `quench compile`";
  // The section table is the last thing in the file.
  if (!file || header.e_shoff > size || size - header.e_shoff < header.e_shnum * sizeof(Elf64_Shdr))
    return "is cut off";
#ifdef __aarch64__
  constexpr int kOtherMachine = EM_X86_64;
  constexpr const char *kMismatch = "was compiled for x86-64, and this machine is AArch64";
#else
  constexpr int kOtherMachine = EM_AARCH64;
  constexpr const char *kMismatch = "was compiled for AArch64, and this machine is x86-64";
#endif
  if (header.e_machine != kOtherMachine)
    return "";
  failure = LoadFailure::OtherProcessor;
  return kMismatch;
}

/// dlopen knows a library by the text of its path, and would give the old one for a file that has
/// been compiled again. This spelling of the path differs between the two files.
inline std::string spellingFor(const std::string &path) {
  struct stat file{};
  stat(path.c_str(), &file);
  std::string identity = std::to_string(file.st_dev) + " " + std::to_string(file.st_ino) + " " +
                         std::to_string(file.st_ctim.tv_nsec),
              spelling;
  for (size_t bits = std::hash<std::string>()(identity); bits != 0; bits /= 2)
    spelling += bits % 2 ? "/." : "/./";
  std::error_code ignored;
  return spelling + std::filesystem::absolute(path, ignored).string();
}

/// Gives what keeps this program from using a model's table, if anything, after the model's name.
inline std::string problemWithTable(const QuenchApi &api) {
  constexpr uint32_t kMinVersion = 4;
  if (api.version < kMinVersion)
    return "is from a Quench before 0.3, which is no longer supported; compile it again";
  if (api.format > QUENCH_FORMAT)
    return "has format " + std::to_string(api.format) + ", and this Quench reads up to " +
           std::to_string(QUENCH_FORMAT) + "; upgrade Quench";
  return "";
}

} // namespace detail

/// The library stays mapped while the pointer lives. Gives null, and a message in `problem`, if the
/// file is not a whole compiled model or, if it is `toRun`, needs a newer processor. `cause` tells
/// which.
inline std::shared_ptr<const QuenchApi> loadModel(const std::string &path, std::string &problem,
                                                  bool toRun = true, LoadFailure *cause = nullptr) {
  LoadFailure failure = LoadFailure::BadFile;
  auto fail = [&](const std::string &why) {
    if (cause)
      *cause = failure;
    problem = path + " " + why;
    return nullptr;
  };
  if (std::string why = detail::problemWithFile(path, failure); !why.empty())
    return fail(why);
  std::string spelling = detail::spellingFor(path);
  void *handle = dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    std::string why = dlerror();
    return fail("cannot be loaded: " + why.substr(why.find(spelling) ? 0 : spelling.size() + 2));
  }
  std::shared_ptr<void> library(handle, dlclose);
  auto *entry = reinterpret_cast<decltype(&quench_api)>(dlsym(handle, "quench_api"));
  if (!entry)
    return fail("is a library, but not a model that Quench compiled");
  const QuenchApi *api = entry();
  if (std::string why = detail::problemWithTable(*api); !why.empty())
    return fail(why);
  failure = LoadFailure::OtherProcessor;
  if (const char *why = toRun ? api->unusable() : nullptr)
    return fail(std::string("cannot run here: ") + why);
  return {library, api};
}

} // namespace quench
