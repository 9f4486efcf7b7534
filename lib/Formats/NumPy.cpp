#include "lib/Formats/NumPy.h"

#include "lib/Abi/Layout.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace quench {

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

std::string parseNpyHeader(StringRef file, NpyArray &array) {
  if (!file.consume_front(kNpyMagic))
    return file.empty() ? "is empty" : "is not a .npy file";
  size_t start = file.starts_with("\1") ? 4 : 6;
  if (file.size() < start)
    return "is cut off";
  if (file[0] < 1 || file[0] > 3 || file[1] != 0)
    return "has a version of the .npy format other than 1.0, 2.0 and 3.0";
  size_t length = start == 4 ? support::endian::read16le(file.data() + 2)
                             : support::endian::read32le(file.data() + 2);
  if (file.size() - start < length)
    return "is cut off";
  constexpr size_t kMaxHeaderLength = 10000; // NumPy's own limit.
  if (length > kMaxHeaderLength)
    return "has a header that does not describe a plain array";
  StringRef header = file.substr(start, length);
  file = file.drop_front(start + length);

  auto type = field(header, "descr", "['\"]([^'\"]+)['\"]"),
       shape = field(header, "shape", "\\(([^)]*)\\)");
  auto columnMajor = field(header, "fortran_order", "(True|False)");
  if (!type || !shape || !columnMajor)
    return "has a header that does not describe a plain array";
  StringRef code = type->drop_front(StringRef("<>|=").contains(type->front()));
  const auto *known = find_if(kNpyDTypes, [&](auto &entry) { return entry.first == code; });
  if (known == std::end(kNpyDTypes))
    return ("has dtype '" + *type + "', which is not supported").str();
  QuenchTensor &tensor = array.tensor;
  tensor.dtype = known->second;
  array.isBigEndian = type->starts_with(">");

  if (!parseShape(*shape, tensor))
    return "has a shape that no tensor has";
  int64_t count = 1;
  for (int32_t i = 0; i < tensor.rank; ++i) {
    int32_t d = *columnMajor == "True" ? i : tensor.rank - 1 - i;
    tensor.strides[d] = count;
    count *= tensor.sizes[d];
  }
  size_t bytes = count * runtime::elementBytes(tensor.dtype);
  array.elements = file.take_front(bytes);
  return bytes > file.size() ? "is cut off" : "";
}

} // namespace quench
