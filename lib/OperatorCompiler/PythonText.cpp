#include "lib/OperatorCompiler/PythonText.h"

#include "llvm/ADT/StringExtras.h"

#include <stdexcept>

namespace quench::python {

static bool isInName(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

bool isName(StringRef token) { return !llvm::isDigit(token[0]) && llvm::all_of(token, isInName); }

static int nesting(StringRef token) {
  return StringRef("([{").contains(token[0]) - StringRef(")]}").contains(token[0]);
}

size_t after(Tokens tokens, size_t index) {
  int depth = 0;
  do
    depth += nesting(tokens[index++]);
  while (depth > 0 && index < tokens.size());
  return index;
}

std::vector<Tokens> itemsOf(Tokens tokens) {
  if (tokens.size() > 1 && nesting(tokens[0]) > 0 && after(tokens, 0) == tokens.size())
    tokens = tokens.drop_front().drop_back();
  std::vector<Tokens> items;
  for (size_t start = 0, end = 0; start < tokens.size(); start = ++end) {
    while (end < tokens.size() && tokens[end] != ",")
      end = after(tokens, end);
    if (end > start)
      items.push_back(tokens.slice(start, end - start));
  }
  return items;
}

/// Of a string whose quote is at `start`. Gives 0 if it does not end.
static size_t stringLength(StringRef rest, size_t start) {
  bool isLong = rest.substr(start).starts_with(std::string(3, rest[start]));
  StringRef quote = rest.substr(start, isLong ? 3 : 1);
  for (size_t at = start + quote.size(); at < rest.size() && (isLong || rest[at] != '\n');
       at += rest[at] == '\\' ? 2 : 1)
    if (rest.substr(at).starts_with(quote))
      return at + quote.size();
  return 0;
}

static size_t tokenLength(StringRef rest) {
  if (llvm::isDigit(rest[0]))
    return rest.find_if([](char c) { return !isInName(c) && c != '.'; });
  size_t word = rest.find_if_not(isInName);
  bool isPrefix = rest.take_front(word).find_first_not_of("rRbBfFuU") == StringRef::npos;
  if (word <= 2 && isPrefix && (rest[word] == '"' || rest[word] == '\''))
    return stringLength(rest, word);
  if (word > 0)
    return word;
  if (rest.starts_with("->"))
    return 2;
  size_t length = StringRef("*/<>").contains(rest[0]) && rest[1] == rest[0] ? 2 : 1;
  return length + (StringRef("+-*/%@&|^<>=!").contains(rest[0]) && rest[length] == '=');
}

Text::Text(StringRef name, StringRef bytes) : name(name) {
  bytes.consume_front("\xef\xbb\xbf");
  for (size_t at = 0; at < bytes.size(); ++at)
    if (!bytes.substr(at).starts_with("\r\n"))
      all += bytes[at] == '\r' ? '\n' : bytes[at];
  all += '\n';
  StringRef rest = all;
  if (size_t at = rest.find('\0'); at != StringRef::npos)
    fail(rest.substr(at), "Python takes no null byte; save the file as UTF-8");

  std::vector<StringRef> open;
  bool isInLine = false;
  for (size_t indent = 0, length = 0; !rest.empty(); rest = rest.drop_front(length)) {
    length = 1;
    if (rest[0] == '#') {
      length = comments.emplace_back(rest.split('\n').first).size();
    } else if (rest.starts_with("\\\n")) {
      length = 2;
    } else if (llvm::isSpace(rest[0])) {
      indent = rest[0] == '\n' || rest[0] == '\f' ? 0 : indent + 1;
      isInLine &= rest[0] != '\n' || !open.empty();
    } else {
      if (length = tokenLength(rest); length == 0)
        fail(rest, "this string does not end");
      if (!std::exchange(isInLine, true))
        lines.push_back({indent, {}});
      StringRef token = lines.back().tokens.emplace_back(rest.take_front(length));
      if (nesting(token) < 0 && open.empty())
        fail(token, "this bracket closes nothing");
      if (nesting(token) < 0)
        open.pop_back();
      if (nesting(token) > 0)
        open.push_back(token);
    }
  }
  if (!open.empty())
    fail(open.back(), "this bracket is never closed");
}

void Text::fail(StringRef token, const llvm::Twine &message) const {
  size_t line = StringRef(all.data(), token.data() - all.data()).count('\n') + 1;
  throw std::runtime_error((name + ":" + llvm::Twine(line) + ": " + message).str());
}

} // namespace quench::python
