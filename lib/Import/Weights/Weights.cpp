// The containers that weights come in: .npz, and both formats of torch.save.
#include "lib/Import/Weights/Weights.h"

#include "lib/Formats/NumPy.h"
#include "lib/Formats/Zip.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/Endian.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

using namespace llvm;

namespace quench {
namespace {

constexpr const char *kCutOff = "is cut off or damaged";

Bytes allocate(uint64_t size) {
  Bytes bytes = WritableMemoryBuffer::getNewUninitMemBuffer(size);
  if (!bytes)
    throw BadWeights{"does not fit into memory"};
  return bytes;
}

Bytes inflated(StringRef stored, uint64_t size) {
  constexpr uint64_t kBestRatio = 1032, kChunk = 1 << 30;
  if (size / kBestRatio > stored.size())
    throw BadWeights{kCutOff};
  Bytes bytes = allocate(size);
  z_stream stream{.next_in = const_cast<Bytef *>(stored.bytes_begin()),
                  .next_out = reinterpret_cast<Bytef *>(bytes->getBufferStart())};
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = std::min(stored.size() - stream.total_in, kChunk);
    stream.avail_out = std::min(size - stream.total_out, kChunk);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || stream.total_out != size)
    throw BadWeights{kCutOff};
  return bytes;
}

StringRef viewOf(const Bytes &bytes) { return {bytes->getBufferStart(), bytes->getBufferSize()}; }

Bytes extract(StringRef file, const ZipEntry &entry) {
  constexpr size_t kHeader = 30;
  if (entry.method == ZipEntry::Other)
    throw BadWeights{kOtherMethod.str()};
  StringRef rest = file.substr(entry.offset);
  if (rest.size() < kHeader)
    throw BadWeights{kCutOff};
  rest = rest.substr(kHeader + support::endian::read16le(rest.data() + 26) +
                         support::endian::read16le(rest.data() + 28),
                     entry.storedSize);
  Bytes bytes = entry.method == ZipEntry::Deflated ? inflated(rest, entry.size) : copyOf(rest);
  // PyTorch can be told to leave the checksums at zero.
  if (entry.checksum != 0 && llvm::crc32(arrayRefFromStringRef(viewOf(bytes))) != entry.checksum)
    throw BadWeights{"is damaged: the checksum of " + entry.name + " is wrong"};
  return bytes;
}

Weights readNpz(StringRef file, ArrayRef<ZipEntry> entries) {
  Weights weights;
  for (const ZipEntry &entry : entries) {
    StringRef name = entry.name;
    if (!name.consume_back(".npy"))
      throw BadWeights{"is a zip file, but neither a state dict nor a .npz file"};
    Bytes bytes = extract(file, entry);
    NpyArray array;
    if (std::string problem = parseNpyHeader(viewOf(bytes), array); !problem.empty())
      throw BadWeights{"holds " + name.str() + ", which " + problem};
    Bytes elements = allocate(array.elements.size());
    array.copyTo(elements->getBufferStart());
    const QuenchTensor &tensor = array.tensor;
    weights[name.str()] = {static_cast<DType>(tensor.dtype),
                           elements,
                           {tensor.sizes, tensor.sizes + tensor.rank},
                           {tensor.strides, tensor.strides + tensor.rank}};
  }
  return weights;
}

Weights readZip(StringRef file) {
  std::optional<std::vector<ZipEntry>> entries = readZipDirectory(file);
  if (!entries)
    throw BadWeights{kCutOff};
  if (!keepSavedFolder(*entries))
    throw BadWeights{kSeveralSaved.str()};
  StringMap<const ZipEntry *> records;
  uint64_t room = file.size();
  for (const ZipEntry &entry : *entries) {
    if (entry.storedSize > room) // Entries that overlap could fill any memory.
      throw BadWeights{kCutOff};
    room -= entry.storedSize;
    records[entry.name] = &entry;
  }
  if (!records.contains("data.pkl"))
    return readNpz(file, *entries);
  if (records.contains("constants.pkl"))
    throw BadWeights{
        "is a TorchScript archive, which compiles by itself; weights are a state dict"};
  if (const ZipEntry *order = records.lookup("byteorder");
      order && viewOf(extract(file, *order)) != "little")
    throw BadWeights{"was saved on a big-endian machine"};

  Bytes pickle = extract(file, *records["data.pkl"]);
  StringRef rest = viewOf(pickle);
  return unpickleWeights(rest, [&](StringRef key, uint64_t size) {
    const ZipEntry *entry = records.lookup(("data/" + key).str());
    Bytes bytes = entry ? extract(file, *entry) : nullptr;
    if (!bytes || bytes->getBufferSize() != size)
      throw BadWeights{kCutOff};
    return bytes;
  });
}

/// Before PyTorch 1.6: three pickles of headers, the weights', one of keys, and then the storages.
Weights readPickles(StringRef file) {
  for (int header = 0; header < 3; ++header)
    unpickleStrings(file);
  StringMap<Bytes> storages;
  uint64_t total = 0;
  Weights weights = unpickleWeights(file, [&](StringRef key, uint64_t size) {
    if (size > file.size() || (total += size) > file.size())
      throw BadWeights{kCutOff};
    return storages[key] = allocate(size);
  });
  for (StringRef key : unpickleStrings(file)) {
    file = file.substr(sizeof(int64_t));
    Bytes bytes = storages.lookup(key);
    if (!bytes || file.size() < bytes->getBufferSize())
      throw BadWeights{kCutOff};
    copy(file.take_front(bytes->getBufferSize()), bytes->getBufferStart());
    file = file.drop_front(bytes->getBufferSize());
    storages.erase(key);
  }
  if (!storages.empty())
    throw BadWeights{kCutOff};
  return weights;
}

} // namespace

Bytes copyOf(StringRef bytes) {
  Bytes result = allocate(bytes.size());
  copy(bytes, result->getBufferStart());
  return result;
}

Weight Weight::dense(DType dtype, std::vector<int64_t> sizes, StringRef elements) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t d = sizes.size(); d > 1; --d)
    strides[d - 2] = strides[d - 1] * std::max<int64_t>(sizes[d - 1], 1);
  return {dtype, copyOf(elements), std::move(sizes), std::move(strides)};
}

std::string Weight::spell() const {
  return fmt::format("{}[{}]", runtime::dtypeName(dtype), fmt::join(sizes, ","));
}

Expected<Weights> readWeights(StringRef path) {
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    return createStringError(path + " cannot be read: " + buffer.getError().message());
  return parseWeights((*buffer)->getBuffer(), path);
}

Expected<Weights> parseWeights(StringRef file, StringRef path) {
  constexpr StringLiteral kOldMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  try {
    if (file.starts_with("PK"))
      return readZip(file);
    if (file.take_front(32).contains(kOldMagic))
      return readPickles(file);
    throw BadWeights{file.empty() ? "is empty"
                                  : "is neither a state dict from torch.save nor a .npz file"};
  } catch (const BadWeights &bad) {
    return createStringError(path + " " + bad.problem);
  }
}

} // namespace quench
