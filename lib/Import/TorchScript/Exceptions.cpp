#include "lib/Import/TorchScript/Exceptions.h"

#include "llvm/ADT/StringRef.h"

#include <c10/util/Exception.h>

namespace quench {

using llvm::StringRef;

std::string describe(const std::exception &error) {
  auto *own = dynamic_cast<const c10::Error *>(&error);
  return StringRef(own ? own->what_without_backtrace() : error.what()).trim().str();
}

std::string raisedMessage(const std::exception &error) {
  std::string text = describe(error);
  return text.substr(text.rfind('\n') + 1);
}

TorchFailure classify(const std::exception &error) {
  std::string text = describe(error);
  if (StringRef(text).contains("can't allocate memory"))
    return TorchFailure::OutOfMemory;
  if (StringRef(text).contains("maximum supported version"))
    return TorchFailure::LaterVersion;
  return TorchFailure::Other;
}

} // namespace quench
