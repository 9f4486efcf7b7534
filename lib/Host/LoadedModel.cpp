#include "lib/Host/LoadedModel.h"

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <dlfcn.h>
#include <elf.h>

namespace quench {

/// The loader maps a file without looking at its length, and a cut-off one would crash the process.
static std::string inspect(const std::string &path) {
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
  if (header.e_machine == EM_AARCH64)
    return "was compiled for AArch64, and this machine is x86-64";
  return "";
}

/// The loader knows a library by the text of its path, and would give the old one for a file that
/// has been compiled again. A new spelling makes it look at the file.
static std::string freshSpelling(const std::string &path) {
  static std::atomic<uint64_t> loads = 0;
  std::string spelling;
  for (uint64_t bits = ++loads; bits != 0; bits /= 2)
    spelling += bits % 2 ? "/." : "/./";
  return spelling + std::filesystem::absolute(path).string();
}

std::shared_ptr<const QuenchApi> loadModel(const std::string &path, std::string &problem,
                                           bool toRun) {
  auto fail = [&](const std::string &why) {
    problem = path + " " + why;
    return nullptr;
  };
  if (std::string why = inspect(path); !why.empty())
    return fail(why);
  void *handle = dlopen(freshSpelling(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return fail(std::string("cannot be loaded: ") + dlerror());
  std::shared_ptr<void> library(handle, dlclose);
  auto *entry = reinterpret_cast<decltype(&quench_api)>(dlsym(handle, "quench_api"));
  if (!entry)
    return fail("is a library, but not a model that Quench compiled");
  const QuenchApi *api = entry();
  if (api->version >= 3 && api->format > QUENCH_FORMAT)
    return fail("has format " + std::to_string(api->format) + ", and this Quench reads up to " +
                std::to_string(QUENCH_FORMAT) + "; upgrade Quench");
  if (const char *why = toRun && api->version >= 3 ? api->unusable() : nullptr)
    return fail(std::string("cannot run here: ") + why);
  return {library, api};
}

} // namespace quench
