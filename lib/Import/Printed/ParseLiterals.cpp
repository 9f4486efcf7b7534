// Parses the text of numbers, tensors and strings, and finds what print has lost of them.
#include "lib/Import/Printed/Importer.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace llvm;

namespace quench::printed {
namespace {

class Elements {
public:
  /// Print gives six digits of a lone element. Of several it gives four decimals, or none if all
  /// are whole.
  Elements(DType dtype, bool isLone) : dtype(dtype), isLone(isLone) {}

  void add(StringRef text, double scale = 1) {
    bool isInexact = dtype >= QUENCH_F16 && dtype != QUENCH_B8;
    if (int64_t whole = 0; !isInexact && scale == 1 && !text.getAsInteger(10, whole))
      return append(whole);
    double value = parseFloat(text) * scale;
    StringRef mantissa = text.split('e').first;
    if (isInexact) {
      isRounded |= mayBeRounded(mantissa, value);
      return appendFloat(value);
    }
    // Slices end at the largest integer, and no other comes as close to it.
    if (dtype == QUENCH_I64 && std::abs(value) >= 9.2233e18)
      return append(value > 0 ? INT64_MAX : -INT64_MAX);
    bool isExact =
        std::abs(value) < std::pow(10.0, std::max<size_t>(count_if(mantissa, isDigit), 5));
    isLost |= !isExact;
    append(isExact ? std::llround(value) : 0);
  }

  size_t count() const { return bytes.size() / runtime::elementBytes(dtype); }

  std::string bytes;
  bool isRounded = false, isLost = false;

private:
  /// The end of the text tells nothing: 1 - 1e-7 is printed as 1.
  bool mayBeRounded(StringRef mantissa, double value) const {
    if (isLone)
      return std::isnormal(value) && dtype != QUENCH_F16 && dtype != QUENCH_BF16;
    return mantissa.contains('.');
  }

  void append(int64_t bits, int64_t width = 0) {
    if (dtype == QUENCH_B8)
      bits = bits != 0;
    bytes.append(reinterpret_cast<const char *>(&bits),
                 width ? width : runtime::elementBytes(dtype));
  }

  void appendFloat(double value) {
    APFloat number(value);
    bool losesDigits = false;
    number.convert(dtype == QUENCH_F16                          ? APFloat::IEEEhalf()
                   : dtype == QUENCH_BF16                       ? APFloat::BFloat()
                   : dtype == QUENCH_F32 || dtype == QUENCH_C64 ? APFloat::IEEEsingle()
                                                                : APFloat::IEEEdouble(),
                   APFloat::rmNearestTiesToEven, &losesDigits);
    APInt bits = number.bitcastToAPInt();
    append(bits.getSExtValue(), bits.getBitWidth() / 8);
  }

  DType dtype;
  bool isLone;
};

bool isComplex(DType dtype) { return dtype == QUENCH_C64 || dtype == QUENCH_C128; }

TensorLiteral finish(const Elements &elements, DType dtype, std::vector<int64_t> sizes) {
  if (elements.isLost || sizes.size() > QUENCH_MAX_RANK)
    return {};
  return {Weight::dense(dtype, std::move(sizes), elements.bytes), elements.isRounded};
}

/// As in `{0.5}` and `{(0,1)}`.
TensorLiteral single(StringRef text, const Type &type) {
  int64_t whole = 0;
  DType dtype = type.dtype.value_or(text.getAsInteger(10, whole) ? QUENCH_F32 : QUENCH_I64);
  Elements elements(dtype, /*isLone=*/true);
  if (isComplex(dtype)) {
    auto [real, imaginary] = text.trim("()").split(',');
    elements.add(real);
    elements.add(imaginary.empty() ? "0" : imaginary);
  } else {
    elements.add(text);
  }
  return finish(elements, dtype, std::vector<int64_t>(type.sizes ? type.sizes->size() : 0, 1));
}

/// As in `(1,.,.) = 0.01 * 1.5000 2.0000 [ CPUFloatType{1,1,2} ]`.
TensorLiteral several(StringRef numbers, StringRef trailer) {
  StringRef name = trailer.split("Type").first.rsplit('[').second;
  name = name.empty() ? trailer.split("Type").first : name;
  if (!name.consume_front("CPU"))
    name.consume_front("CUDA");
  std::optional<DType> dtype = dtypeNamed(name);
  // Print leaves out imaginary parts, and breaks up wide matrices.
  if (!dtype || isComplex(*dtype) || numbers.contains("Columns"))
    return {};

  std::vector<int64_t> sizes;
  double count = 1, scale = 1;
  Cursor shape(trailer.drop_until([](char c) { return c == '{'; }));
  shape.expect("{");
  shape.sequence("}", [&] {
    if (shape.word().getAsInteger(10, sizes.emplace_back()) || sizes.back() > INT16_MAX)
      shape.fail("expected a size");
    count *= static_cast<double>(sizes.back());
  });

  Elements elements(*dtype, /*isLone=*/false);
  for (Cursor cursor(numbers); !cursor.rest.trim().empty();) {
    if (cursor.take("(")) {
      cursor.balanced(")");
      cursor.expect(")");
      cursor.expect("=");
      scale = 1;
    }
    StringRef number = cursor.word(".+-");
    if (cursor.take("*"))
      scale = parseFloat(number);
    else
      elements.add(number, scale);
  }
  if (static_cast<double>(elements.count()) != count)
    throw Misprint{trailer, "these sizes do not fit the number of elements"};
  return finish(elements, *dtype, std::move(sizes));
}

} // namespace

TensorLiteral parseTensor(Cursor &cursor, const Type &type) {
  if (cursor.take("<Tensor>") || cursor.rest.empty()) // A web page takes it for a tag.
    return {};
  if (cursor.take("{")) {
    StringRef text = cursor.balanced("}");
    cursor.expect("}");
    bool hasOtherDType = !type.dtype && !is_contained({"", "Tensor", "Dynamic"}, type.name);
    return hasOtherDType ? TensorLiteral() : single(text, type);
  }
  StringRef numbers = cursor.balanced("[");
  cursor.expect("[");
  StringRef trailer = cursor.balanced("]");
  cursor.expect("]");
  return several(numbers, trailer);
}

double parseFloat(StringRef text) {
  double value = 0;
  if (text.empty() || !to_float(text, value))
    throw Misprint{text, "expected a number"};
  return value;
}

std::string parseString(Cursor &cursor) {
  constexpr StringLiteral kEscapes = "abfnrtv\\'\"", kMeanings = "\a\b\f\n\r\t\v\\'\"";
  std::string text;
  cursor.expect("\"");
  for (StringRef &rest = cursor.rest; !rest.consume_front("\""); rest = rest.drop_front()) {
    if (rest.size() < 2)
      cursor.fail("a string does not end");
    if (!rest.consume_front("\\")) {
      text += rest[0];
    } else if (size_t index = kEscapes.find(rest[0]); index != StringRef::npos) {
      text += kMeanings[index];
    } else if (rest.size() > 3) {
      // The octal digits of a byte above 127 come out negative, as in \0)+.
      text += static_cast<char>((rest[0] - '0') * 64 + (rest[1] - '0') * 8 + (rest[2] - '0'));
      rest = rest.drop_front(2);
    } else {
      cursor.fail("expected three octal digits");
    }
  }
  return text;
}

} // namespace quench::printed
