#include "lib/Support/SourceLines.h"

#include "lib/Support/Printable.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace quench {
namespace {

struct Line {
  FileLineColLoc place;
  StringRef text;
};

void collect(Location location, SmallVectorImpl<Line> &lines) {
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    collect(call.getCallee(), lines);
    collect(call.getCaller(), lines);
  } else if (auto place = location->findInstanceOf<FileLineColLoc>()) {
    auto named = dyn_cast<NameLoc>(location);
    lines.push_back({place, named ? named.getName().getValue() : ""});
  }
}

std::string fileAndLine(const Line &line) {
  return (line.place.getFilename().getValue() + ":" + Twine(line.place.getLine())).str();
}

constexpr StringLiteral kInPyTorch = "(in PyTorch)";

AttrTypeReplacer sourceRemover() {
  AttrTypeReplacer replacer;
  auto shortened = [](FileLineColLoc place) {
    StringRef path = place.getFilename();
    // The author's system need not be this one, and Windows's style takes both separators.
    StringRef name = llvm::sys::path::filename(path, llvm::sys::path::Style::windows);
    Location line = sourceLine(place.getContext(), name, place.getLine(), place.getColumn(),
                               isInPyTorch(path) ? StringRef(kInPyTorch) : StringRef());
    return std::pair(Attribute(LocationAttr(line)), WalkResult::skip());
  };
  replacer.addReplacement(shortened);
  replacer.addReplacement([=](NameLoc line) -> AttrTypeReplacer::ReplaceFnResult<Attribute> {
    auto place = dyn_cast<FileLineColLoc>(line.getChildLoc());
    return place ? std::optional(shortened(place)) : std::nullopt;
  });
  return replacer;
}

} // namespace

Location withoutSource(Location location) {
  return cast<LocationAttr>(sourceRemover().replace(LocationAttr(location)));
}

void removeSource(Operation *root) {
  sourceRemover().recursivelyReplaceElementsIn(root, /*replaceAttrs=*/false, /*replaceLocs=*/true);
}

bool isInPyTorch(StringRef line) {
  return line.contains("torch/nn/") || line.contains("torch\\nn\\") || line.ends_with(kInPyTorch);
}

Location sourceLine(MLIRContext *context, StringRef file, unsigned line, unsigned column,
                    StringRef text) {
  return NameLoc::get(StringAttr::get(context, text),
                      FileLineColLoc::get(context, file, line, column));
}

std::string traceback(Location location) {
  SmallVector<Line> lines;
  collect(location, lines);
  std::string result;
  for (const Line &line : lines)
    result +=
        "\n  at " + fileAndLine(line) + (line.text.empty() ? "" : ": ") + line.text.trim().str();
  return result;
}

void printDiagnostic(raw_ostream &output, Diagnostic &diagnostic) {
  std::string all;
  llvm::raw_string_ostream stream(all);
  SmallVector<Line> lines;
  collect(diagnostic.getLocation(), lines);
  if (!lines.empty())
    stream << fileAndLine(lines[0]) << ':' << lines[0].place.getColumn() << ": ";
  stream << (diagnostic.getSeverity() == DiagnosticSeverity::Error ? "error: " : "warning: ")
         << diagnostic << '\n';
  if (!lines.empty() && !lines[0].text.empty()) {
    StringRef text = lines[0].text.ltrim();
    int indent = static_cast<int>(lines[0].text.size() - text.size());
    int caret = static_cast<int>(lines[0].place.getColumn()) - 1 - indent;
    stream << "    " << text << '\n';
    stream.indent(4 + std::clamp(caret, 0, static_cast<int>(text.size()))) << "^\n";
  }
  for (size_t caller = 1; caller < lines.size(); ++caller)
    stream << "note: called from " << fileAndLine(lines[caller]) << '\n';
  for (Diagnostic &note : diagnostic.getNotes())
    stream << "note: " << note << '\n';
  output << printable(all);
}

} // namespace quench
