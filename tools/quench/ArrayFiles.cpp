#include "tools/quench/ArrayFiles.h"

#include "lib/Abi/Layout.h"
#include "lib/Formats/NumPy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MemAlloc.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace quench {
namespace {

std::string encode(const Twine &type, ArrayRef<int64_t> sizes, StringRef elements) {
  constexpr size_t kPrefix = 10, kAlignment = 64;
  std::string header = ("{'descr': '<" + type + "', 'fortran_order': False, 'shape': (").str();
  for (int64_t size : sizes)
    header += std::to_string(size) + ", ";
  header += ")}";
  header.resize(alignTo(kPrefix + header.size() + 1, kAlignment) - kPrefix - 1, ' ');
  header += '\n';
  const char prefix[] = {1, 0, static_cast<char>(header.size()),
                         static_cast<char>(header.size() >> 8)};
  return (kNpyMagic + StringRef(prefix, sizeof prefix) + header + elements).str();
}

void appendElements(std::string &bytes, const QuenchTensor &tensor, const char *first,
                    int32_t dimension) {
  int64_t width = runtime::elementBytes(tensor.dtype);
  if (dimension < tensor.rank) {
    for (int64_t i = 0; i < tensor.sizes[dimension]; ++i)
      appendElements(bytes, tensor, first + i * tensor.strides[dimension] * width, dimension + 1);
    return;
  }
  if (tensor.dtype == QUENCH_BF16) // NumPy has none, and this makes it the equal f32.
    bytes.append(2, 0);
  bytes.append(first, width);
}

} // namespace

Expected<QuenchValue> readNpy(Invocation &invocation, StringRef path) {
  auto file = MemoryBuffer::getFileAsStream(path);
  if (!file)
    return createStringError(path + " cannot be read: " + file.getError().message());
  NpyArray array;
  if (std::string problem = parseNpyHeader((*file)->getBuffer(), array); !problem.empty())
    return createStringError(path + " " + problem);
  array.tensor.data = safe_malloc(array.elements.size());
  array.copyTo(static_cast<char *>(array.tensor.data));
  return invocation.make(&QuenchApi::make_tensor, &array.tensor, &std::free, array.tensor.data);
}

Expected<std::string> encodeNpy(const Invocation &invocation, QuenchValue value) {
  StringRef payload(reinterpret_cast<const char *>(&value.as), sizeof value.as);
  switch (value.kind) {
  case QUENCH_BOOL:
    return encode("b1", {}, payload.take_front());
  case QUENCH_INT:
    return encode("i8", {}, payload);
  case QUENCH_FLOAT:
    return encode("f8", {}, payload);
  case QUENCH_COMPLEX: {
    double parts[] = {invocation.items(value)[0].as.real, invocation.items(value)[1].as.real};
    return encode("c16", {}, {reinterpret_cast<const char *>(parts), sizeof parts});
  }
  case QUENCH_STRING: {
    std::wstring wide;
    if (!ConvertUTF8toWide(invocation.string(value), wide))
      return createStringError("a string in the result is not UTF-8");
    wide.resize(std::max<size_t>(wide.size(), 1));
    return encode("U" + Twine(wide.size()), {},
                  {reinterpret_cast<const char *>(wide.data()), wide.size() * sizeof(wchar_t)});
  }
  case QUENCH_TENSOR: {
    QuenchTensor tensor = invocation.tensor(value);
    std::string bytes;
    ArrayRef<int64_t> sizes(tensor.sizes, tensor.rank);
    if (!is_contained(sizes, 0))
      appendElements(bytes, tensor, static_cast<const char *>(tensor.data), 0);
    const auto *known =
        find_if(kNpyDTypes, [&](auto &entry) { return entry.second == tensor.dtype; });
    return encode(known == std::end(kNpyDTypes) ? "f4" : known->first, sizes, bytes);
  }
  default:
    return createStringError("the result is not one array; write it to a .npz file");
  }
}

Error writeNpz(ArrayRef<std::pair<std::string, std::string>> arrays, raw_ostream &output) {
  std::string directory;
  raw_string_ostream directoryStream(directory);
  support::endian::Writer file(output, endianness::little),
      entries(directoryStream, endianness::little);
  constexpr uint16_t kVersion = 20, kUtf8Names = 1 << 11, kFirstOf1980 = 0x21;
  uint64_t start = output.tell();
  StringSet<> names;
  for (const auto &[stem, bytes] : arrays) {
    std::string name = stem + ".npy";
    const auto *first = reinterpret_cast<const UTF8 *>(name.data());
    if (name.size() > UINT16_MAX || !isLegalUTF8String(&first, first + name.size()))
      return createStringError("a key in the result is too long for a .npz file, or is not UTF-8");
    if (!names.insert(name).second)
      return createStringError("two arrays of the result would both be named " + stem);
    auto size = static_cast<uint32_t>(bytes.size()),
         offset = static_cast<uint32_t>(output.tell() - start);
    output << "PK\3\4";
    directoryStream << "PK\1\2";
    entries.write(kVersion);
    for (support::endian::Writer *writer : {&file, &entries}) {
      writer->write<uint16_t>({kVersion, kUtf8Names, 0, 0, kFirstOf1980});
      writer->write<uint32_t>({crc32(arrayRefFromStringRef(bytes)), size, size});
      writer->write<uint16_t>({static_cast<uint16_t>(name.size()), 0});
    }
    entries.write<uint16_t>({0, 0, 0});
    entries.write<uint32_t>({0, offset});
    directoryStream << name;
    output << name << bytes;
  }
  uint64_t end = output.tell() - start;
  if (end >= UINT32_MAX || arrays.size() >= UINT16_MAX)
    return createStringError("the result is too large for a .npz file: over 4 GB or 65534 arrays");
  auto count = static_cast<uint16_t>(arrays.size());
  output << directory << "PK\5\6";
  file.write<uint16_t>({0, 0, count, count});
  file.write<uint32_t>({static_cast<uint32_t>(directory.size()), static_cast<uint32_t>(end)});
  file.write<uint16_t>(0);
  return Error::success();
}

} // namespace quench
