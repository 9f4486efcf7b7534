// Rewrites what LibTorch's parser reads otherwise than Python's.
//
//   a or b and c    a or (b and c)      0x1E     30
//   ~a & b          (~a) & b            r"\d"    "\\d"
#include "lib/OperatorCompiler/PythonDefinitions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace quench::python {
namespace {

/// New text for tokens and comments, by where they start.
struct Edit {
  size_t length;
  std::string text;
};
using Edits = std::map<const char *, Edit>;

std::string &spellingOf(Edits &edits, StringRef token) {
  return edits.try_emplace(token.data(), Edit{token.size(), token.str()}).first->second.text;
}

void parenthesize(Edits &edits, Tokens tokens) {
  spellingOf(edits, tokens.front()).insert(0, "(");
  spellingOf(edits, tokens.back()) += ")";
}

bool compares(StringRef token) {
  return llvm::is_contained({"<", ">", "<=", ">=", "==", "!=", "in", "is"}, token);
}

bool endsConjunction(StringRef token) {
  return llvm::is_contained({"or", "if", "else", "for", ",", ":", ";", ")", "]", "}"}, token);
}

/// The index of the first such token that is in no further brackets, or else of the end.
size_t findNext(Tokens tokens, size_t at, llvm::function_ref<bool(StringRef)> isWanted) {
  while (at < tokens.size() && !isWanted(tokens[at]) && !endsConjunction(tokens[at]))
    at = after(tokens, at);
  return at;
}

/// The end of an operand of a unary operator.
size_t endOfFactor(Tokens tokens, size_t at) {
  auto isAt = [&](std::initializer_list<StringRef> wanted) {
    return at < tokens.size() && llvm::is_contained(wanted, tokens[at]);
  };
  do {
    while (isAt({"~", "-", "+", "**", "."}))
      ++at;
    at = at < tokens.size() ? after(tokens, at) : at;
    while (isAt({"(", "["}))
      at = after(tokens, at);
  } while (isAt({".", "**"}));
  return at;
}

void respellLiteral(Edits &edits, StringRef token) {
  std::string spelling;
  if (llvm::isDigit(token[0])) {
    llvm::copy_if(token.lower(), std::back_inserter(spelling), [](char c) { return c != '_'; });
    if (uint64_t value = 0; spelling.size() > 2 && StringRef("xob").contains(spelling[1]) &&
                            !StringRef(spelling).getAsInteger(0, value))
      spelling = std::to_string(value);
  } else if (token.starts_with_insensitive("r\"") || token.starts_with_insensitive("r'")) {
    for (size_t at = 1; at < token.size(); ++at) {
      // The backslash stays, and still keeps the next character from ending the string.
      if (token[at] == '\\')
        spelling += StringRef("\\\"'").contains(token[++at]) ? R"(\\\)" : R"(\\)";
      spelling += token[at];
    }
  }
  if (!spelling.empty() && spelling != token)
    spellingOf(edits, token) = spelling;
}

void respellLine(const Text &text, Tokens tokens, Edits &edits) {
  for (StringRef token : tokens)
    respellLiteral(edits, token);
  auto isEnd = [&](size_t at) { return at == tokens.size() || endsConjunction(tokens[at]); };
  size_t inOfLoop = 0;
  for (auto [at, token] : llvm::enumerate(tokens)) {
    if (token == "for")
      inOfLoop = llvm::find(tokens.drop_front(at), "in") - tokens.begin();
    if (token == "~" && !isEnd(endOfFactor(tokens, at)))
      parenthesize(edits, tokens.slice(at, endOfFactor(tokens, at) - at));
    if (token == "or" && !isEnd(findNext(tokens, at + 1, [](StringRef t) { return t == "and"; })))
      parenthesize(edits,
                   tokens.take_front(findNext(tokens, at + 1, endsConjunction)).drop_front(at + 1));
    if (compares(token) && at != inOfLoop)
      if (size_t next =
              findNext(tokens, at + 1, [](StringRef t) { return compares(t) || t == "and"; });
          !isEnd(next) && compares(tokens[next]))
        text.fail(token, "write this chain of comparisons with `and`");
  }
}

} // namespace

std::string respell(const Text &text, llvm::ArrayRef<Function> functions) {
  Edits edits;
  // LibTorch takes each of these for a signature.
  for (StringRef comment : text.comments)
    if (comment.starts_with("# type:") && !comment.contains("->"))
      spellingOf(edits, comment) = "";
  std::string result;
  const char *done = text.all.data();
  for (Function function : functions) {
    for (const Line &line : function)
      respellLine(text, line.tokens, edits);
    const char *start = function[0].tokens[0].begin();
    const char *end = std::find(function.back().tokens.back().end(), &text.all.back(), '\n');
    result.append(std::count(done, start, '\n'), '\n');
    for (auto &[place, edit] : llvm::make_range(edits.lower_bound(start), edits.lower_bound(end))) {
      result.append(start, place).append(edit.text);
      start = place + edit.length;
    }
    result.append(start, end);
    done = end;
  }
  return result + "\n";
}

} // namespace quench::python
