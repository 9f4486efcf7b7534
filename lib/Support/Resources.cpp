#include "lib/Support/Resources.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace quench {

std::string resourcePath(llvm::StringRef name) {
  using llvm::sys::path::parent_path;
  std::string program = llvm::sys::fs::getMainExecutable("", nullptr);
  return (parent_path(parent_path(program)) + "/share/quench/" + name).str();
}

} // namespace quench
