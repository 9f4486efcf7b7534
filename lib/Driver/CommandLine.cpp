#include "lib/Driver/CommandLine.h"

#include "lib/Support/Printable.h"
#include "lib/Support/Shell.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace quench {

int exitStatus(Error error) {
  if (!error)
    return 0;
  errs() << "error: " << printable(toString(std::move(error))) << '\n';
  return kBadInput;
}

void exitAtOnce(int status) {
  outs().flush();
  std::fflush(nullptr);
  if (outs().has_error())
    status = exitStatus(
        createStringError("cannot write to standard output: " + outs().error().message()));
  std::_Exit(status);
}

CommandLine::CommandLine(ArrayRef<char *> arguments, StringRef help)
    : all(arguments), rest(arguments), help(help), isForPython(flag("--for-python")) {
  for (StringRef argument : arguments)
    if (argument == "--help" || argument == "-h" || argument == "--version") {
      outs() << (argument == "--version" ? "Quench " QUENCH_VERSION "\n" : help);
      std::exit(0);
    }
}

bool CommandLine::flag(StringRef name) {
  if (rest.empty() || rest.front() != name)
    return false;
  rest = rest.drop_front();
  return true;
}

std::optional<std::string> CommandLine::option(StringRef name) {
  if (StringRef next = rest.front(); next.consume_front(name) && next.consume_front("=")) {
    rest = rest.drop_front();
    return next.str();
  }
  if (!flag(name))
    return std::nullopt;
  if (rest.empty())
    reject(name + " needs a value");
  return rest.consume_front();
}

std::string CommandLine::positional() {
  StringRef next = rest.consume_front();
  if (next.size() > 1 && next[0] == '-' && !isDigit(next[1]) && next[1] != '.' && next != "-inf")
    reject("unknown option '" + next + "'");
  return next.str();
}

std::string CommandLine::retypedWithout(StringRef method) const {
  if (isForPython)
    return "";
  // The usage starts with the command's own words, which have no capitals.
  std::string command =
      help.drop_front(StringRef("usage: ").size()).take_until(isUpper).trim().str();
  auto add = [&](StringRef word) { command += " " + shellWord(word); };
  std::string current = "forward";
  for (CommandLine words(all, help); !words.empty();) {
    ArrayRef<char *> before = words.rest;
    std::optional<std::string> name = words.option("--method");
    current = name.value_or(current);
    bool isOfMethod = name || words.option("--input");
    if (!isOfMethod)
      words.rest.consume_front();
    if (!isOfMethod || current != method)
      for_each(before.drop_back(words.rest.size()), add);
  }
  return command;
}

void CommandLine::reject(const Twine &message) const {
  errs() << "error: " << printable(message) << '\n';
  if (!isForPython)
    errs() << help.split("\n\n").first << '\n';
  std::exit(kBadUsage);
}

} // namespace quench
