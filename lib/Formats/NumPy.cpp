#include "lib/Formats/NumPy.h"

#include "lib/Abi/Layout.h"
#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace quench {

constexpr StringLiteral kMagic = "\x93NUMPY";
constexpr std::pair<StringLiteral, QuenchDType> kDTypes[] = {
    {"b1", QUENCH_B8},  {"u1", QUENCH_U8},  {"i1", QUENCH_I8},   {"i2", QUENCH_I16},
    {"i4", QUENCH_I32}, {"i8", QUENCH_I64}, {"f2", QUENCH_F16},  {"f4", QUENCH_F32},
    {"f8", QUENCH_F64}, {"c8", QUENCH_C64}, {"c16", QUENCH_C128}};

static std::optional<StringRef> field(StringRef header, StringRef name, StringRef pattern) {
  SmallVector<StringRef> parts;
  if (!Regex(("['\"]" + name + "['\"][[:space:]]*:[[:space:]]*" + pattern).str())
           .match(header, &parts))
    return std::nullopt;
  return parts[1];
}

bool areValidSizes(ArrayRef<int64_t> sizes) {
  int64_t product = 1;
  return sizes.size() <= QUENCH_MAX_RANK && all_of(sizes, [&](int64_t size) {
           return size >= 0 && !MulOverflow(product, std::max<int64_t>(size, 1), product) &&
                  product <= runtime::kMaxSize;
         });
}

void NpyArray::copyTo(char *memory) const {
  char *end = copy(elements, memory);
  bool isComplex = tensor.dtype == QUENCH_C64 || tensor.dtype == QUENCH_C128;
  int64_t width = runtime::elementBytes(tensor.dtype) / (isComplex ? 2 : 1);
  for (char *number = memory; isBigEndian && number != end; number += width)
    std::reverse(number, number + width);
}

static bool parseShape(StringRef shape, QuenchTensor &tensor) {
  tensor.rank = 0;
  while (!shape.trim().empty()) {
    auto [size, rest] = shape.split(',');
    size = size.trim();
    size.consume_back("L"); // As Python 2 wrote them.
    if (tensor.rank == QUENCH_MAX_RANK || size.getAsInteger(10, tensor.sizes[tensor.rank++]))
      return false;
    shape = rest;
  }
  return areValidSizes(ArrayRef(tensor.sizes, tensor.rank));
}

NpyArray parseNpy(StringRef file) {
  if (!file.consume_front(kMagic))
    throw BadFile(file.empty() ? "is empty" : "is not a .npy file");
  size_t start = file.starts_with("\1") ? 4 : 6;
  if (file.size() < start)
    throw BadFile("is cut off");
  if (file[0] < 1 || file[0] > 3 || file[1] != 0)
    throw BadFile("has a version of the .npy format other than 1.0, 2.0 and 3.0");
  size_t length = start == 4 ? support::endian::read16le(file.data() + 2)
                             : support::endian::read32le(file.data() + 2);
  if (file.size() - start < length)
    throw BadFile("is cut off");
  constexpr size_t kMaxHeaderLength = 10000; // NumPy's own limit.
  if (length > kMaxHeaderLength)
    throw BadFile("has a header that does not describe a plain array");
  StringRef header = file.substr(start, length);
  file = file.drop_front(start + length);

  auto type = field(header, "descr", "['\"]([^'\"]+)['\"]"),
       shape = field(header, "shape", "\\(([^)]*)\\)");
  auto columnMajor = field(header, "fortran_order", "(True|False)");
  if (!type || !shape || !columnMajor)
    throw BadFile("has a header that does not describe a plain array");
  StringRef code = type->drop_front(StringRef("<>|=").contains(type->front()));
  const auto *known = find_if(kDTypes, [&](auto &entry) { return entry.first == code; });
  if (known == std::end(kDTypes))
    throw BadFile("has dtype '" + *type + "', which is not supported");
  NpyArray array;
  QuenchTensor &tensor = array.tensor;
  tensor.dtype = known->second;
  array.isBigEndian = type->starts_with(">");

  if (!parseShape(*shape, tensor))
    throw BadFile("has a shape that no tensor has");
  int64_t count = 1;
  for (int32_t i = 0; i < tensor.rank; ++i) {
    int32_t d = *columnMajor == "True" ? i : tensor.rank - 1 - i;
    tensor.strides[d] = count;
    count *= tensor.sizes[d];
  }
  size_t bytes = count * runtime::elementBytes(tensor.dtype);
  if (bytes > file.size())
    throw BadFile("is cut off");
  array.elements = file.take_front(bytes);
  return array;
}

static std::string headerFor(const Twine &type, ArrayRef<int64_t> sizes) {
  constexpr size_t kPrefix = 10, kAlignment = 64;
  std::string header = ("{'descr': '<" + type + "', 'fortran_order': False, 'shape': (").str();
  for (int64_t size : sizes)
    header += std::to_string(size) + ", ";
  header += ")}";
  header.resize(alignTo(kPrefix + header.size() + 1, kAlignment) - kPrefix - 1, ' ');
  header += '\n';
  const char prefix[] = {1, 0, static_cast<char>(header.size()),
                         static_cast<char>(header.size() >> 8)};
  return (kMagic + StringRef(prefix, sizeof prefix) + header).str();
}

static void appendElements(std::string &bytes, const QuenchTensor &tensor, const char *first,
                           int32_t dimension) {
  int64_t width = runtime::elementBytes(tensor.dtype);
  if (dimension < tensor.rank) {
    for (int64_t i = 0; i < tensor.sizes[dimension]; ++i)
      appendElements(bytes, tensor, first + i * tensor.strides[dimension] * width, dimension + 1);
    return;
  }
  if (tensor.dtype == QUENCH_BF16)
    bytes.append(2, 0);
  bytes.append(first, width);
}

std::string encodeNpy(const QuenchTensor &tensor) {
  int32_t dtype = tensor.dtype == QUENCH_BF16 ? QUENCH_F32 : tensor.dtype;
  ArrayRef<int64_t> sizes(tensor.sizes, tensor.rank);
  std::string file =
      headerFor(find_if(kDTypes, [&](auto &entry) { return entry.second == dtype; })->first, sizes);
  if (!is_contained(sizes, 0))
    appendElements(file, tensor, static_cast<const char *>(tensor.data), 0);
  return file;
}

std::string encodeNpy(std::wstring text) {
  text.resize(std::max<size_t>(text.size(), 1));
  return headerFor("U" + Twine(text.size()), {})
      .append(reinterpret_cast<const char *>(text.data()), text.size() * sizeof(wchar_t));
}

} // namespace quench
