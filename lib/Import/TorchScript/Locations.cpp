#include "lib/Import/TorchScript/Locations.h"

#include "lib/Support/SourceLines.h"

#include "llvm/ADT/StringExtras.h"

namespace quench {

namespace jit = torch::jit;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::Location;

/// A traced node's source is a Python stack, innermost first, in lines like "file(41): function".
static std::optional<Location> tracedLocation(mlir::MLIRContext *context, StringRef stack) {
  SmallVector<Location> frames;
  for (StringRef text : llvm::split(stack, '\n')) {
    unsigned line = 0;
    auto [place, function] = text.rsplit("): ");
    auto [file, number] = place.rsplit('(');
    if (function.empty() || function.contains(' ') || number.getAsInteger(10, line) ||
        file.contains("torch/jit/_trace.py"))
      break;
    if (!file.contains("torch/nn/modules/module.py"))
      frames.push_back(sourceLine(context, file, line, 1, ""));
  }
  if (frames.empty())
    return std::nullopt;
  if (frames.size() == 1)
    return frames[0];
  return mlir::CallSiteLoc::get(frames[0], llvm::ArrayRef(frames).drop_front());
}

Location locationOf(mlir::MLIRContext *context, const jit::SourceRange &saved) {
  jit::SourceRange range = saved.findSourceRangeThatGenerated().value_or(saved);
  const std::shared_ptr<jit::Source> &source = range.source();
  if (!source || source->size() == 0 || range.start() > source->size())
    return mlir::UnknownLoc::get(context);
  if (range.start() == 0)
    if (auto traced = tracedLocation(context, source->text_str().str()))
      return *traced;
  size_t line = source->lineno_for_offset(range.start());
  constexpr size_t kMaxLineBytes = 1000; // A literal may put a million nodes on one line.
  std::string text = source->get_line(line).substr(0, kMaxLineBytes).str();
  return sourceLine(context, source->filename().value_or("<script>"),
                    source->lineno_to_source_lineno(line),
                    range.start() - source->offset_for_line(line) + 1, StringRef(text).rtrim());
}

/// Saving loses the place of attributes and list displays, and puts `2 * x` into a string of
/// LibTorch's own. The uses of all these are on the line that they came from.
Location nearestLocation(mlir::MLIRContext *context, jit::Node *node) {
  constexpr int kMaxSteps = 4;
  Location own = locationOf(context, node->sourceRange()), location = own;
  for (int step = 0; step < kMaxSteps; ++step) {
    auto place = location->findInstanceOf<mlir::FileLineColLoc>();
    if (place && place.getFilename() != "<string>")
      return location;
    if (node->outputs().empty() || !node->output(0)->hasUses())
      break;
    node = node->output(0)->uses().front().user;
    location = locationOf(context, node->sourceRange());
  }
  return own;
}

Location withCallers(Location location, jit::Node *node) {
  if (std::optional<jit::InlinedCallStackPtr> stack = node->callstack())
    for (std::vector calls = (*stack)->vec(); const auto &call : llvm::reverse(calls))
      location =
          mlir::CallSiteLoc::get(location, locationOf(location.getContext(), std::get<1>(call)));
  return location;
}

} // namespace quench
