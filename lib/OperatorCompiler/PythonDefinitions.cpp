// Follows what a file's statements bind to each name, without running them.
#include "lib/OperatorCompiler/PythonDefinitions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace quench::python {
namespace {

using Lines = llvm::ArrayRef<Line>;

/// The first line, and those that are indented under it.
Lines firstStatement(Lines lines) {
  return lines.take_while(
      [&](const Line &line) { return &line == &lines[0] || line.indent > lines[0].indent; });
}

/// Takes a name such as `torch.nn` off the front.
std::string takeDotted(Tokens &tokens) {
  std::string name;
  for (; !tokens.empty() && tokens[0] != "import"; tokens = tokens.drop_front()) {
    if (tokens[0] != "." && !name.empty() && !name.ends_with('.'))
      break;
    name += tokens[0];
  }
  return name;
}

/// Those that numerical libraries have too.
bool isBuiltIn(StringRef name) {
  return llvm::is_contained({"abs", "all", "any", "divmod", "max", "min", "pow", "round", "sum"},
                            name);
}

/// LibTorch gives `torch`, `math`, `F` and the built-in functions their usual meanings, and looks
/// for any other function in all of the user's files.
bool isMisread(StringRef name, StringRef meaning, StringRef next) {
  if (next == "(")
    return isBuiltIn(name) || meaning.rsplit('.').second != name || meaning.starts_with("torch.") ||
           meaning.starts_with("math.");
  if (next != ".")
    return false;
  return name == "F" ? meaning != "torch.nn.functional"
                     : (name == "torch" || name == "math") && meaning != name;
}

class Globals {
public:
  explicit Globals(const Text &text) : text(text) {}

  void follow(Lines lines) {
    for (; !lines.empty(); lines = lines.drop_front()) {
      Tokens tokens = lines[0].tokens;
      std::string spelled = llvm::join(tokens, "");
      std::ranges::replace(spelled, '\'', '"');
      if (tokens[0] == "@") {
        decorators.push_back(tokens);
        continue;
      }
      if (tokens.size() > 1 && llvm::is_contained({"def", "class", "async"}, tokens[0]))
        define(lines[0]);
      else if (spelled != "if__name__==\"__main__\":") {
        for (auto start = tokens.begin(), end = start; start < tokens.end(); start = end + 1) {
          end = std::find(start, tokens.end(), ";");
          statement({start, end});
        }
        continue;
      }
      lines = lines.drop_front(firstStatement(lines).size() - 1);
    }
  }

  void checkUses(Tokens tokens) const {
    for (size_t at = 0; at + 1 < tokens.size(); ++at) {
      StringRef name = tokens[at], next = tokens[at + 1];
      if (at > 0 && tokens[at - 1] == ".")
        continue;
      if (meanings.contains(name) && isMisread(name, meanings.at(name), next))
        text.fail(name, "the file gives '" + name + "' a meaning that its functions cannot use");
      if (next == "(" && meanings.contains("*") && isBuiltIn(name) && !functions.contains(name))
        text.fail(name, "an `import *` may have given '" + name + "' another meaning");
    }
  }

private:
  void define(const Line &line) {
    StringRef name = line.tokens[1];
    std::vector<Tokens> own = std::exchange(decorators, {});
    if (line.tokens[0] != "def")
      return bind(line.tokens[0] == "class" ? name : Tokens(line.tokens).take_front(3).back(), "");
    if (line.indent > 0)
      text.fail(name, "only running the file tells whether '" + name +
                          "' is defined; define it at the top level");
    for (Tokens decorator : own)
      if (Tokens rest = decorator.drop_front(); !keepsFunction(takeDotted(rest)))
        text.fail(decorator[0], "this decorator may change what '" + name + "' computes");
    functions.insert(name);
    meanings.erase(name);
  }

  bool keepsFunction(StringRef wrapper) const {
    StringRef first = wrapper.split('.').first;
    std::string meaning = meanings.contains(first) ? meanings.at(first) : first.str();
    meaning += wrapper.drop_front(first.size());
    return meaning.starts_with("torch.jit.") || meaning.starts_with("torch.library.") ||
           meaning == "torch.no_grad" || meaning == "torch.inference_mode";
  }

  void bind(StringRef name, std::string meaning) {
    if (functions.contains(name))
      text.fail(name, "this replaces the function '" + name + "'; only a `def` can do that");
    meanings[name] = std::move(meaning);
  }

  void statement(Tokens tokens) {
    for (size_t at = 0; at < tokens.size(); at = after(tokens, at)) {
      if (tokens[at] == "import" || (tokens[at] == "from" && llvm::is_contained(tokens, "import")))
        return imports(tokens.drop_front(at));
      if (tokens[at] == "del" || tokens[at] == "for" || tokens[at] == "as")
        bindTargets(tokens.drop_front(at + 1));
      if (tokens[at] == "=")
        return assignment(tokens.take_front(at), tokens.drop_front(at + 1));
    }
  }

  void imports(Tokens tokens) {
    std::string package;
    if (tokens[0] == "from")
      package = takeDotted(tokens = tokens.drop_front()) + ".";
    // Each item follows `import`, a comma or a bracket.
    while (tokens.size() > 1) {
      tokens = tokens.drop_front();
      StringRef name = tokens[0];
      if (name != "*" && !isName(name))
        continue;
      std::string meaning = package + takeDotted(tokens);
      if (tokens.size() > 1 && tokens[0] == "as") {
        bind(tokens[1], meaning);
        tokens = tokens.drop_front(2);
      } else if (meaning != "typing.*") {
        bind(name, package + name.str());
      }
    }
  }

  void assignment(Tokens targets, Tokens value) {
    if (value.size() == 1 && functions.contains(value[0]))
      text.fail(value[0],
                "a second name for '" + value[0] + "' defines no operator; write a `def`");
    Tokens arguments = value;
    bool isWrapped = keepsFunction(takeDotted(arguments)) && targets.size() == 1 &&
                     llvm::join(arguments, "") == ("(" + targets[0] + ")").str();
    if (isWrapped)
      return;
    // As in `if ready: x = 1`, and not in `x: int = 1`.
    if (targets.size() > 2 && targets.drop_back().back() == ":" &&
        llvm::is_contained(
            {"if", "elif", "else", "try", "except", "finally", "with", "for", "while"}, targets[0]))
      targets = targets.take_back();
    bindTargets(targets);
    statement(value);
  }

  void bindTargets(Tokens tokens) {
    tokens = tokens.take_until([](StringRef token) { return token == ":" || token == "in"; });
    for (size_t at = 0; at < tokens.size(); ++at) {
      StringRef before = at > 0 ? tokens[at - 1] : "";
      StringRef next = at + 1 < tokens.size() ? tokens[at + 1] : "";
      if (isName(tokens[at]) && before != "." && !llvm::is_contained({".", "[", "("}, next))
        bind(tokens[at], "");
    }
  }

  const Text &text;
  llvm::StringSet<> functions;
  llvm::StringMap<std::string> meanings; ///< Of all other names: what was imported, or nothing.
  std::vector<Tokens> decorators;
};

} // namespace

std::vector<Function> findFunctions(const Text &text, bool isUsers) {
  if (!text.lines.empty() && text.lines[0].indent > 0)
    text.fail(text.lines[0].tokens[0], "unexpected indent");
  std::vector<Function> functions;
  llvm::StringMap<const Line *> latest;
  for (const Line &line : text.lines)
    if (line.indent == 0 && line.tokens.size() > 1 && line.tokens[0] == "def") {
      functions.push_back(firstStatement({&line, text.lines.data() + text.lines.size()}));
      latest[line.tokens[1]] = &line;
    }
  if (!isUsers)
    return functions;
  std::erase_if(functions, [&](Function each) { return latest[each[0].tokens[1]] != &each[0]; });
  Globals globals(text);
  globals.follow(text.lines);
  for (Function function : functions)
    for (const Line &line : function)
      globals.checkUses(line.tokens);
  return functions;
}

} // namespace quench::python
