#include "tools/quench/VerdictText.h"

#include "lib/Support/Printable.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace quench {
namespace {

void printLine(const Twine &text) { outs() << "  " << printable(text, "\t") << '\n'; }

auto objectsOf(const json::Object &owner, StringRef key) {
  return map_range(*owner.getArray(key),
                   [](const json::Value &item) -> auto & { return *item.getAsObject(); });
}

auto stringsOf(const json::Object &owner, StringRef key) {
  return map_range(*owner.getArray(key),
                   [](const json::Value &item) { return *item.getAsString(); });
}

StringRef headline(StringRef status, bool isProposed) {
  return StringSwitch<StringRef>(status)
      .Case("compiles", isProposed ? "compiles, with the types below" : "compiles")
      .Case("likely", "is likely to compile, with the types below; give them to inspect to be sure")
      .Case("refused", isProposed ? "does not compile, with the types below" : "does not compile")
      .Default("no types were found with which it compiles; those below get furthest");
}

void printKeys(const json::Object &proposal) {
  MapVector<std::pair<StringRef, int>, std::vector<std::string>> lines;
  for (bool isNeeded : {true, false})
    for (const json::Object &entry : objectsOf(proposal, "keys"))
      if (entry.getBoolean("needed") == isNeeded)
        lines[{*entry.getString("dictionary"), isNeeded}].push_back(
            "'" + entry.getString("key")->str() + "'");
  if (!lines.empty())
    outs() << "\nkeys that " << printable(*proposal.getString("method"), "") << " reads:\n";
  for (auto &[kind, keys] : lines)
    printLine(kind.first + (kind.second ? ": " : ", if it has them: ") + join(keys, ", "));
}

void printTypes(const json::Object &proposal) {
  if (proposal.getArray("tensors")->empty())
    return;
  outs() << "\ntensors that " << printable(*proposal.getString("method"), "") << " takes:\n";
  for (const json::Object &tensor : objectsOf(proposal, "tensors")) {
    std::string guesses = join(stringsOf(tensor, "guesses"), ", ");
    printLine(*tensor.getString("name") + ": " + *tensor.getString("type") +
              (guesses.empty() ? "" : "  (guessed: " + guesses + ")"));
  }
  for (StringRef condition : stringsOf(proposal, "conditions"))
    printLine("where " + condition);
}

} // namespace

void printVerdict(const json::Object &verdict) {
  outs() << "verdict: "
         << headline(*verdict.getString("status"), !verdict.getArray("proposals")->empty()) << '\n';
  for (const json::Object &obstacle : objectsOf(verdict, "obstacles"))
    for (StringRef line : split(obstacle.getString("text")->rtrim(), '\n'))
      printLine(line);
  outs() << "\ncommand:\n";
  printLine(*verdict.getString("command"));
  for (const json::Object &proposal : objectsOf(verdict, "proposals")) {
    printTypes(proposal);
    printKeys(proposal);
  }
  outs() << '\n';
}

} // namespace quench
