#include "lib/Runtime/Values/TensorTable.h"

#include "lib/Runtime/Values/Halves.h"

namespace quench::runtime {
namespace {

constexpr int64_t kLineLength = 80;
constexpr int kDecimals = 4;

template <typename T>
double read(const char *place) {
  return static_cast<double>(*reinterpret_cast<const T *>(place));
}

/// Of a complex number, LibTorch prints only the real part.
double elementAt(int32_t dtype, const char *place) {
  // clang-format off
  switch (dtype) {
  case QUENCH_B8: case QUENCH_U8: return read<uint8_t>(place);
  case QUENCH_I8: return read<int8_t>(place);
  case QUENCH_I16: return read<int16_t>(place);
  case QUENCH_I32: return read<int32_t>(place);
  case QUENCH_I64: return read<int64_t>(place);
  case QUENCH_F16: return halfToReal(*reinterpret_cast<const uint16_t *>(place));
  case QUENCH_BF16:
    return __builtin_bit_cast(float, uint32_t{*reinterpret_cast<const uint16_t *>(place)} << 16);
  case QUENCH_F32: case QUENCH_C64: return read<float>(place);
  default: return read<double>(place);
  }
  // clang-format on
}

const char *scalarTypeName(int32_t dtype) {
  constexpr const char *names[] = {"Byte", "Char",         "Short",         "Int",
                                   "Long", "Half",         "Float",         "Double",
                                   "",     "ComplexFloat", "ComplexDouble", "Bool"};
  return dtype == QUENCH_BF16 ? "BFloat16" : names[dtype];
}

double powerOfTen(int exponent) {
  int size = exponent < 0 ? -exponent : exponent;
  auto digit = [&](int unit) { return static_cast<char>('0' + size / unit % 10); };
  const char text[] = {'1', 'e', exponent < 0 ? '-' : '+', digit(100), digit(10), digit(1), 0};
  int64_t taken = 0;
  return platform::parseReal(text, taken);
}

/// A finite magnitude, rounded to some significant digits: 0.DIGITS times 10 to the `point`.
struct Decimal {
  Decimal(double magnitude, int significant) {
    char text[32];
    size_t length = platform::formatReal(magnitude, significant, text), i = 0;
    for (bool isFraction = false; i < length && text[i] != 'e'; ++i)
      if (text[i] == '.') {
        isFraction = true;
      } else if (count > 0 || text[i] != '0') {
        digits[count++] = text[i];
        point += !isFraction;
      } else {
        point -= isFraction;
      }
    int exponent = 0;
    for (size_t j = i + 2; j < length; ++j)
      exponent = 10 * exponent + (text[j] - '0');
    point = count == 0 ? 1 : point + (i < length && text[i + 1] == '-' ? -exponent : exponent);
  }

  char digit(int place) const { return place >= 0 && place < count ? digits[place] : '0'; }

  char digits[32];
  int count = 0, point = 0;
};

/// The text of one number.
class Cell {
public:
  enum Style { General, Shortest, Fixed, Scientific };

  Cell(double value, Style style) {
    if (__builtin_signbit(value))
      add('-');
    double magnitude = __builtin_fabs(value);
    if (style == General || !__builtin_isfinite(value)) {
      char text[32];
      for (size_t i = 0, count = platform::formatReal(magnitude, 6, text); i < count; ++i)
        add(text[i]);
    } else if (style == Scientific) {
      addScientific(Decimal(magnitude, kDecimals + 1), kDecimals);
    } else if (style == Fixed) {
      int significant = Decimal(magnitude, 17).point + kDecimals;
      addFixed(significant > 0 ? Decimal(magnitude, significant)
                               : Decimal(magnitude >= 0.5e-4 ? 1e-4 : 0, 1),
               kDecimals);
    } else if (Decimal exact = shortest(magnitude); exact.point < -3 || exact.point > 16) {
      addScientific(exact, exact.count - 1);
    } else {
      addFixed(exact, exact.count - exact.point);
    }
  }

  void print(Text &text, int64_t width = 0) const {
    for (int64_t i = length; i < width; ++i)
      text << " ";
    text.add(bytes, length);
  }

private:
  static Decimal shortest(double magnitude) {
    for (int significant = 1;; ++significant) {
      char text[32];
      text[platform::formatReal(magnitude, significant, text)] = 0;
      if (int64_t taken = 0; significant == 17 || platform::parseReal(text, taken) == magnitude)
        return {magnitude, significant};
    }
  }

  void add(char c) {
    if (length < static_cast<int>(sizeof bytes))
      bytes[length++] = c;
  }

  void addFixed(const Decimal &number, int decimals) {
    for (int place = number.point > 0 ? 0 : number.point - 1; place < number.point; ++place)
      add(number.digit(place));
    addFraction(number, number.point, decimals);
  }

  void addScientific(const Decimal &number, int decimals) {
    add(number.digit(0));
    addFraction(number, 1, decimals);
    int exponent = number.point > 0 ? number.point - 1 : 1 - number.point;
    add('e');
    add(number.point > 0 ? '+' : '-');
    for (int unit = exponent >= 100 ? 100 : 10; unit > 0; unit /= 10)
      add(static_cast<char>('0' + exponent / unit % 10));
  }

  void addFraction(const Decimal &number, int first, int decimals) {
    if (decimals > 0)
      add('.');
    for (int place = 0; place < decimals; ++place)
      add(number.digit(first + place));
  }

  char bytes[328]; // A large negative number, which has no say in the style, has 309 digits.
  int length = 0;
};

/// A matrix, all of whose numbers have one style, width and scale.
class Table {
public:
  Table(int32_t dtype, const char *data, Dimension rows, Dimension columns)
      : dtype(dtype), data(data), rows(rows), columns(columns) {
    bool areWhole = true;
    double least = -1, most = -1;
    for (int64_t i = 0; i < rows.size * columns.size; ++i) {
      double value = at(i / columns.size, i % columns.size), magnitude = __builtin_fabs(value);
      if (!__builtin_isfinite(value))
        continue;
      areWhole &= magnitude >= 0x1p52 || value == static_cast<double>(static_cast<int64_t>(value));
      least = least < 0 || magnitude < least ? magnitude : least;
      most = magnitude > most ? magnitude : most;
    }
    int low = least < 0 ? 1 : Decimal(least, 15).point,
        high = most < 0 ? 1 : Decimal(most, 15).point;
    if (areWhole ? high > 9 : high - low > 4) {
      style = Cell::Scientific;
      width = 11 + (!areWhole && (high > 99 || low < -99));
    } else if (areWhole) {
      style = Cell::General;
      width = high + 1;
    } else if (high > 5 || high < 0) {
      scale = powerOfTen(high - 1);
    } else if (high > 0) {
      width = high + 6;
    }
  }

  void printAsVector(Text &text) const {
    printScale(text, "");
    for (int64_t row = 0; row < rows.size; ++row)
      printRow(text, row, 0, 1);
  }

  /// Columns that do not fit on a line follow in blocks of their own.
  void print(Text &text, bool isIndented) const {
    const char *indent = isIndented ? " " : "";
    int64_t fitting = (kLineLength - isIndented) / (width + 1);
    for (int64_t first = 0; first < columns.size; first += fitting) {
      int64_t end = first + fitting < columns.size ? first + fitting : columns.size;
      if (fitting < columns.size)
        text << (first ? "\n" : "") << "Columns " << first + 1 << " to " << end << indent;
      printScale(text, indent);
      for (int64_t row = 0; row < rows.size; ++row) {
        if (row > 0)
          text << indent << (scale != 1 ? " " : "");
        printRow(text, row, first, end);
      }
    }
  }

private:
  double at(int64_t row, int64_t column) const {
    return elementAt(dtype,
                     data + (row * rows.stride + column * columns.stride) * elementBytes(dtype));
  }

  void printScale(Text &text, const char *indent) const {
    if (scale == 1)
      return;
    Cell(scale, Cell::Shortest).print(text);
    text << " *\n" << indent;
  }

  void printRow(Text &text, int64_t row, int64_t first, int64_t end) const {
    for (int64_t column = first; column < end; ++column) {
      Cell(at(row, column) / scale, style).print(text, width);
      text << (column + 1 < end ? " " : "\n");
    }
  }

  int32_t dtype;
  const char *data;
  Dimension rows, columns;
  Cell::Style style = Cell::Fixed;
  int64_t width = 7;
  double scale = 1;
};

/// The matrices follow one another with the first index changing fastest.
void addMatrices(Text &text, Tensor *tensor, const char *data, int64_t count) {
  int32_t outer = tensor->rank() - 2;
  const Dimension *dimensions = tensor->dimensions();
  for (int64_t number = 0; number < count; ++number) {
    int64_t offset = 0, rest = number;
    for (int32_t d = 0; d < outer; rest /= dimensions[d++].size) {
      text << (d > 0 ? "" : number > 0 ? "\n(" : "(") << rest % dimensions[d].size + 1 << ",";
      offset += rest % dimensions[d].size * dimensions[d].stride;
    }
    text << (outer > 0 ? ".,.) = \n" : "");
    Table(tensor->dtype(), data + offset * elementBytes(tensor->dtype()), dimensions[outer],
          dimensions[outer + 1])
        .print(text, outer > 0);
  }
}

} // namespace

void addTensorTable(Text &text, Tensor *tensor, const char *data) {
  int32_t rank = tensor->rank();
  int64_t matrices = 1;
  for (int32_t d = 0; d < rank; ++d)
    matrices *= d < rank - 2 ? tensor->dimensions()[d].size : tensor->dimensions()[d].size > 0;
  if (rank == 0) {
    Cell(elementAt(tensor->dtype(), data), Cell::Shortest).print(text);
    text << "\n";
  } else if (rank > 1) {
    addMatrices(text, tensor, data, matrices);
  } else if (matrices > 0) {
    Table(tensor->dtype(), data, tensor->dimensions()[0], {1, 0}).printAsVector(text);
  }
  text << "[ CPU" << scalarTypeName(tensor->dtype()) << "Type{";
  for (int32_t d = 0; d < rank; ++d)
    text << (d ? "," : "") << tensor->dimensions()[d].size;
  text << "} ]";
}

} // namespace quench::runtime
