#include "lib/Import/Builder/PythonStack.h"

#include "lib/Support/SourceLines.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace quench {

std::optional<Location> pythonStack(MLIRContext *context, StringRef text) {
  constexpr size_t kMaxFrames = 32, kMaxLineBytes = 1000;
  SmallVector<Location> frames; // The innermost first.
  StringRef source;
  SmallVector<StringRef> lines;
  text.split(lines, '\n');
  for (StringRef line : llvm::reverse(lines)) {
    line = line.trim();
    unsigned number = 0;
    auto [file, rest] = line.rsplit("\", line ");
    if (!file.consume_front("File \"") || rest.consumeInteger(10, number)) {
      source = line.take_front(kMaxLineBytes);
      continue;
    }
    if (!file.contains("torch/nn/modules/module.py") && frames.size() < kMaxFrames)
      frames.push_back(sourceLine(context, file, number, 1, source));
    source = "";
  }
  if (frames.empty())
    return std::nullopt;
  return frames.size() == 1 ? frames[0]
                            : CallSiteLoc::get(frames[0], ArrayRef(frames).drop_front());
}

} // namespace quench
