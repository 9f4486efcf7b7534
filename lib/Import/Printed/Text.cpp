#include "lib/Import/Printed/Text.h"

#include "lib/Support/SourceLines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;

namespace quench::printed {

/// PowerShell's `>` writes UTF-16.
static std::string asUtf8(StringRef bytes) {
  bool isBig = bytes.starts_with("\xfe\xff") || (bytes.size() > 3 && !bytes[0] && !bytes[2]);
  bool isLittle = bytes.starts_with("\xff\xfe") || (bytes.size() > 3 && !bytes[1] && !bytes[3]);
  if (!isBig && !isLittle)
    return bytes.str();
  std::vector<UTF16> units;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2)
    units.push_back(bytes.bytes_begin()[at + isLittle] << 8 | bytes.bytes_begin()[at + isBig]);
  std::string text(units.size() * UNI_MAX_UTF8_BYTES_PER_CODE_POINT, 0);
  const UTF16 *source = units.data();
  auto *first = reinterpret_cast<UTF8 *>(text.data()), *target = first;
  ConvertUTF16toUTF8(&source, source + units.size(), &target, target + text.size(),
                     lenientConversion);
  text.resize(target - first);
  return text;
}

/// Print escapes all of these inside a string, so none of them is data.
static std::string withPlainSpaces(StringRef rest) {
  std::string text;
  while (!rest.empty()) {
    if (rest.consume_front("\r\r\n") || rest.consume_front("\r\n") || rest.consume_front("\r")) {
      text += '\n';
    } else if (rest.consume_front("\t") || rest.consume_front("\xc2\xa0") ||
               rest.consume_front("\xa0")) {
      text += ' ';
    } else if (rest.consume_front("\x1b[")) { // A terminal's colour, which ends in a letter.
      rest = rest.ltrim("0123456789;?").substr(1);
    } else if (!rest.consume_front("\xef\xbb\xbf")) {
      StringRef character = rest.take_front(1);
      if (const UTF8 *next = rest.bytes_begin(); isLegalUTF8Sequence(next, rest.bytes_end()))
        character = rest.take_front(getNumBytesForUTF8(*next));
      text += character;
      rest = rest.drop_front(character.size());
    }
  }
  return text;
}

/// As in "> %1 : ..." and "[DUMP peephole.cpp:82] %1 : ...".
static StringRef withoutPrefix(StringRef line) {
  line = line.ltrim("> ");
  while (line.starts_with("[") && line.contains(']'))
    line = line.split(']').second.ltrim(": ");
  return line;
}

Text::Text(StringRef path, StringRef bytes) : path(path) {
  std::string plain = withPlainSpaces(asUtf8(bytes));
  for (StringRef line : split(plain, '\n')) {
    lineStarts.push_back(text.size());
    StringRef kept = withoutPrefix(line);
    text.append(line.size() - kept.size(), ' ').append(kept) += '\n';
  }
}

unsigned Text::lineNumber(StringRef place) const {
  return upper_bound(lineStarts, size_t(place.data() - text.data())) - lineStarts.begin();
}

mlir::Location Text::location(mlir::MLIRContext *context, StringRef place) const {
  unsigned number = lineNumber(place);
  StringRef line = all().drop_front(lineStarts[number - 1]).split('\n').first.rtrim();
  auto [statement, scope] = line.split(", scope: ");
  return sourceLine(context, path, number, place.data() - line.data() + 1,
                    (statement + scope.substr(scope.find(" # "))).str());
}

void Cursor::expect(StringRef token) {
  if (!take(token))
    fail("expected '" + token + "'");
}

StringRef Cursor::word(StringRef others) {
  rest = rest.ltrim();
  StringRef result = rest.take_while(
      [&](char c) { return isAlnum(c) || c == '_' || !isASCII(c) || others.contains(c); });
  rest = rest.drop_front(result.size());
  return result;
}

StringRef Cursor::balanced(StringRef stops) {
  size_t length = 0;
  bool inString = false;
  for (int depth = 0; length < rest.size(); ++length) {
    char c = rest[length];
    if (inString && c == '\\')
      ++length;
    else if (c == '"')
      inString = !inString;
    else if (c == '\n' && inString)
      fail("a string does not end");
    else if (!inString && depth == 0 && stops.contains(c))
      break;
    else if (!inString)
      depth += StringRef("([{").contains(c) - StringRef(")]}").contains(c);
  }
  if (length >= rest.size())
    fail("expected '" + stops.take_back() + "'");
  StringRef result = rest.take_front(length);
  rest = rest.drop_front(length);
  return result.trim();
}

void Cursor::sequence(StringRef close, function_ref<void()> item) {
  while (!take(close)) {
    item();
    if (!take(","))
      return expect(close);
  }
}

void Cursor::fail(const Twine &message) const { throw Misprint{rest, message.str()}; }

} // namespace quench::printed
