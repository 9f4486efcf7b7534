#include "lib/Support/NumPyHeader.h"

#include "lib/Runtime/Layout.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace quench {

static std::optional<StringRef> field(StringRef header, StringRef name, StringRef pattern) {
  SmallVector<StringRef> parts;
  if (!Regex(("['\"]" + name + "['\"] *: *" + pattern).str()).match(header, &parts))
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

std::string parseNpyHeader(StringRef &file, QuenchTensor &tensor) {
  if (!file.consume_front(kNpyMagic))
    return file.empty() ? "is empty" : "is not a .npy file";
  size_t start = file.starts_with("\1") ? 4 : 6;
  if (file.size() < start)
    return "is cut off";
  size_t length = start == 4 ? support::endian::read16le(file.data() + 2)
                             : support::endian::read32le(file.data() + 2);
  if (file.size() - start < length)
    return "is cut off";
  StringRef header = file.substr(start, length);
  file = file.drop_front(start + length);

  auto type = field(header, "descr", "['\"]([^'\"]+)['\"]"),
       shape = field(header, "shape", "\\(([^)]*)\\)");
  auto columnMajor = field(header, "fortran_order", "(True|False)");
  if (!type || !shape || !columnMajor)
    return "has a header that does not describe a plain array";
  const auto *known =
      find_if(kNpyDTypes, [&](auto &entry) { return entry.first == type->drop_front(); });
  if (known == std::end(kNpyDTypes) || type->starts_with(">"))
    return ("has dtype '" + *type + "', which no tensor has").str();
  tensor.dtype = known->second;

  tensor.rank = 0;
  for (StringRef size : split(*shape, ','))
    if (!size.trim().empty() && (tensor.rank == QUENCH_MAX_RANK ||
                                 size.trim().getAsInteger(10, tensor.sizes[tensor.rank++])))
      return "has a shape that no tensor has";
  if (!areValidSizes(ArrayRef(tensor.sizes, tensor.rank)))
    return "has a shape that no tensor has";
  int64_t count = 1;
  for (int32_t i = 0; i < tensor.rank; ++i) {
    int32_t d = *columnMajor == "True" ? i : tensor.rank - 1 - i;
    tensor.strides[d] = count;
    count *= tensor.sizes[d];
  }
  return count > std::ssize(file) / runtime::elementBytes(tensor.dtype) ? "is cut off" : "";
}

} // namespace quench
