#include "tools/quench/Literals.h"

#include "lib/Abi/Layout.h"
#include "tools/quench/ArrayFiles.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <fmt/format.h>

using namespace llvm;

namespace quench {
namespace {

class Parser {
public:
  Parser(Invocation &invocation, StringRef text) : invocation(invocation), text(text), rest(text) {}

  Expected<QuenchValue> whole() {
    Expected<QuenchValue> result = value(0);
    return !result || rest.trim().empty() ? std::move(result) : expected("the end");
  }

private:
  Error expected(const Twine &what) {
    return createStringError("bad argument '" + text + "': expected " + what + " at column " +
                             Twine(text.size() - rest.size() + 1));
  }

  bool take(StringRef token) { return (rest = rest.ltrim()).consume_front(token); }

  Expected<QuenchValue> container(QuenchKind kind, StringRef close, int depth) {
    std::vector<QuenchValue> items;
    bool separated = true;
    while (!take(close)) {
      if (!separated)
        return expected("',' or '" + close + "'");
      if (Error error = value(depth + 1).moveInto(items.emplace_back()))
        return std::move(error);
      if (kind == QUENCH_DICT) {
        if (!take(":"))
          return expected("':'");
        if (Error error = value(depth + 1).moveInto(items.emplace_back()))
          return std::move(error);
      }
      separated = take(",");
    }
    if (kind == QUENCH_TUPLE && items.size() == 1 && !separated)
      return items[0];
    return invocation.make(&QuenchApi::make_container, kind, items.data(), std::ssize(items));
  }

  /// Takes what follows a backslash, and gives the code point.
  std::optional<uint32_t> escape() {
    constexpr StringLiteral letters = "abfnrtv\\'\"", meanings = "\a\b\f\n\r\t\v\\'\"";
    if (size_t found = letters.find(rest.take_front()); !rest.empty() && found != StringRef::npos) {
      rest = rest.drop_front();
      return meanings[found];
    }
    size_t count = rest.consume_front("x")   ? 2
                   : rest.consume_front("u") ? 4
                   : rest.consume_front("U") ? 8
                                             : 0;
    StringRef digits =
        count ? rest.take_front(count)
              : rest.take_front(3).take_while([](char c) { return c >= '0' && c < '8'; });
    uint32_t point = 0;
    if (digits.size() < count || digits.getAsInteger(count ? 16 : 8, point))
      return std::nullopt;
    rest = rest.drop_front(digits.size());
    return point;
  }

  Expected<QuenchValue> string(char quote) {
    std::string bytes;
    while (!rest.empty() && rest[0] != quote) {
      char letter[UNI_MAX_UTF8_BYTES_PER_CODE_POINT] = {rest[0]}, *end = letter;
      rest = rest.drop_front();
      if (letter[0] != '\\')
        ++end;
      else if (std::optional<uint32_t> point = escape();
               !point || !ConvertCodePointToUTF8(*point, end))
        return expected("an escape such as \\n, \\\\ or \\u00e9");
      bytes.append(letter, end);
    }
    if (!take(StringRef(&quote, 1)))
      return expected("a closing quote");
    return invocation.make(&QuenchApi::make_string, bytes.data(), std::ssize(bytes));
  }

  Expected<QuenchValue> complex(const std::string &number) {
    char *end = nullptr;
    double first = std::strtod(number.c_str(), &end);
    QuenchValue parts[] = {{QUENCH_FLOAT, 0, {.real = 0}}, {QUENCH_FLOAT, 0, {.real = first}}};
    if (*end == '+' || *end == '-') {
      parts[0].as.real = first;
      parts[1].as.real = std::strtod(end, &end);
    }
    if (*end || number.empty())
      return expected("a complex number such as 1+2j");
    return invocation.make(&QuenchApi::make_container, QUENCH_COMPLEX, parts, 2);
  }

  Expected<QuenchValue> word() {
    StringRef word = rest.take_until([](char c) { return StringRef(",:)]}").contains(c); }).rtrim();
    QuenchValue result{};
    std::string number = word.str();
    erase(number, '_');
    StringRef digits = number;
    bool isNegative = digits.consume_front("-");
    if (!isNegative)
      digits.consume_front("+");
    unsigned base = digits.consume_front_insensitive("0x")   ? 16
                    : digits.consume_front_insensitive("0o") ? 8
                    : digits.consume_front_insensitive("0b") ? 2
                                                             : 10;
    if (word.ends_with(".npy")) {
      if (Error error = readNpy(invocation, word).moveInto(result))
        return std::move(error);
    } else if (word == "True" || word == "False") {
      result = {QUENCH_BOOL, 0, {word == "True"}};
    } else if (base != 10 || (!digits.empty() && all_of(digits, isDigit))) {
      result.kind = QUENCH_INT;
      if (StringRef((isNegative ? "-" : "") + digits.str()).getAsInteger(base, result.as.integer))
        return expected("an integer of 64 bits");
    } else if (!number.empty() && to_float(number, result.as.real)) {
      result.kind = QUENCH_FLOAT;
    } else if (word.ends_with_insensitive("j")) {
      erase(number, ' ');
      number.pop_back();
      if (Error error = complex(number).moveInto(result))
        return std::move(error);
    } else if (word != "None") {
      return expected("a .npy file or a Python literal, with quotes around a string,");
    }
    rest = rest.drop_front(word.size());
    return result;
  }

  Expected<QuenchValue> value(int depth) {
    constexpr int kDeepest = 32;
    if (depth > kDeepest)
      return expected("less nesting");
    if (take("["))
      return container(QUENCH_LIST, "]", depth);
    if (take("("))
      return container(QUENCH_TUPLE, ")", depth);
    if (take("{"))
      return container(QUENCH_DICT, "}", depth);
    return take("'") ? string('\'') : take("\"") ? string('"') : word();
  }

  Invocation &invocation;
  StringRef text, rest;
};

template <typename Real>
std::string realText(Real number) {
  std::string text = fmt::to_string(number);
  return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
}

std::string elementText(int32_t dtype, const char *place) {
  auto read = [&]<typename T>(T number, size_t index = 0) {
    std::memcpy(&number, place + index * sizeof number, sizeof number);
    return number;
  };
  auto narrow = [&](const fltSemantics &format) {
    return realText(APFloat(format, APInt(16, read(uint16_t{}))).convertToFloat());
  };
  // clang-format off
  switch (dtype) {
  case QUENCH_B8: return *place ? "True" : "False";
  case QUENCH_U8: return std::to_string(read(uint8_t{}));
  case QUENCH_I8: return std::to_string(read(int8_t{}));
  case QUENCH_I16: return std::to_string(read(int16_t{}));
  case QUENCH_I32: return std::to_string(read(int32_t{}));
  case QUENCH_I64: return std::to_string(read(int64_t{}));
  case QUENCH_F16: return narrow(APFloat::IEEEhalf());
  case QUENCH_BF16: return narrow(APFloat::BFloat());
  case QUENCH_F32: return realText(read(0.0F));
  case QUENCH_F64: return realText(read(0.0));
  case QUENCH_C64: return fmt::format("({}{:+}j)", read(0.0F), read(0.0F, 1));
  default: return fmt::format("({}{:+}j)", read(0.0), read(0.0, 1));
  }
  // clang-format on
}

void printElements(const QuenchTensor &tensor, const char *first, int32_t dimension,
                   raw_ostream &output) {
  if (dimension == tensor.rank) {
    output << elementText(tensor.dtype, first);
    return;
  }
  constexpr int64_t kLongest = 10, kEnds = 3;
  int64_t size = tensor.sizes[dimension],
          step = tensor.strides[dimension] * runtime::elementBytes(tensor.dtype);
  output << '[';
  for (int64_t i = 0; i < size; ++i) {
    output << (i ? ", " : "");
    if (size > kLongest && i == kEnds) {
      output << "..., ";
      i = size - kEnds;
    }
    printElements(tensor, first + i * step, dimension + 1, output);
  }
  output << ']';
}

} // namespace

Expected<QuenchValue> parseLiteral(Invocation &invocation, StringRef text) {
  if (text.ends_with(".npy")) // Whatever else its name holds.
    return readNpy(invocation, text);
  return Parser(invocation, text).whole();
}

void printValue(const Invocation &invocation, QuenchValue value, raw_ostream &output) {
  auto printItems = [&](StringRef open, StringRef close) {
    output << open;
    for (auto [index, item] : enumerate(invocation.items(value))) {
      output << (index == 0 ? "" : value.kind == QUENCH_DICT && index % 2 ? ": " : ", ");
      printValue(invocation, item, output);
    }
    output << close;
  };
  switch (value.kind) {
  case QUENCH_NONE:
    output << "None";
    break;
  case QUENCH_BOOL:
    output << (value.as.integer ? "True" : "False");
    break;
  case QUENCH_INT:
    output << value.as.integer;
    break;
  case QUENCH_FLOAT:
    output << realText(value.as.real);
    break;
  case QUENCH_STRING:
    output << fmt::format("{:?}", std::string_view(invocation.string(value)));
    break;
  case QUENCH_TENSOR: {
    QuenchTensor tensor = invocation.tensor(value);
    output << runtime::dtypeName(tensor.dtype) << '[';
    interleave(ArrayRef(tensor.sizes, tensor.rank), output, ",");
    output << "] ";
    return printElements(tensor, static_cast<const char *>(tensor.data), 0, output);
  }
  case QUENCH_COMPLEX:
    output << fmt::format("({}{:+}j)", invocation.items(value)[0].as.real,
                          invocation.items(value)[1].as.real);
    break;
  case QUENCH_LIST:
    return printItems("[", "]");
  case QUENCH_TUPLE:
    return printItems("(", value.detail == 1 ? ",)" : ")");
  case QUENCH_DICT:
    return printItems("{", "}");
  default:
    output << (value.kind == QUENCH_DEVICE && value.detail == 0 ? "\"cpu\"" : "<object>");
  }
}

} // namespace quench
