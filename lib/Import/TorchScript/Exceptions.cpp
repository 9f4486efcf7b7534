#include "lib/Import/TorchScript/Exceptions.h"

#include "lib/Support/SourceLines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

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

std::string raisingLine(const std::exception &error) {
  std::string text = describe(error);
  StringRef frames = StringRef(text).split("original code (most recent call last):\n").second;
  llvm::SmallVector<StringRef> parts;
  // A trace has a Python stack for each frame, which starts with the innermost line.
  static const llvm::Regex scripted("^  File \"(.*)\", line ([0-9]+)"),
      traced("^([^ ].*)\\(([0-9]+)\\): [^ ]+$");
  std::string line;
  for (StringRef frame : llvm::split(frames, '\n'))
    if (!isInPyTorch(frame) &&
        (scripted.match(frame, &parts) || (line.empty() && traced.match(frame, &parts))))
      line = (parts[1] + ":" + parts[2]).str();
  return line;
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
