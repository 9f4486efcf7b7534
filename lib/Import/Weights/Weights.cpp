#include "lib/Import/Weights/Weights.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/FileFormat.h"
#include "lib/Formats/NumPy.h"
#include "lib/Formats/Records.h"
#include "lib/Import/Weights/Safetensors.h"
#include "lib/Import/Weights/StateDict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace quench {

Weight Weight::rowMajor(DType dtype, std::vector<int64_t> sizes, Bytes elements) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t d = sizes.size(); d > 1; --d)
    strides[d - 2] = strides[d - 1] * std::max<int64_t>(sizes[d - 1], 1);
  return {dtype, std::move(elements), std::move(sizes), std::move(strides)};
}

Weight Weight::dense(DType dtype, std::vector<int64_t> sizes, StringRef elements) {
  return rowMajor(dtype, std::move(sizes), copyOf(elements));
}

bool Weight::liesWithinStorage() const {
  if (sizes.size() != strides.size() || !areValidSizes(sizes))
    return false;
  __int128 last = offset;
  for (auto [size, stride] : llvm::zip(sizes, strides))
    last += __int128{size - 1} * stride;
  return is_contained(sizes, 0) || last < storage->getBufferSize() / runtime::elementBytes(dtype);
}

std::string Weight::spell() const {
  return fmt::format("{}[{}]", runtime::dtypeName(dtype), fmt::join(sizes, ","));
}

static Weight readArray(StringRef name, StringRef file) try {
  NpyArray array = parseNpy(file);
  Bytes elements = allocateBytes(array.elements.size());
  array.copyTo(elements->getBufferStart());
  const QuenchTensor &tensor = array.tensor;
  return {static_cast<DType>(tensor.dtype),
          elements,
          {tensor.sizes, tensor.sizes + tensor.rank},
          {tensor.strides, tensor.strides + tensor.rank}};
} catch (const BadFile &bad) {
  throw BadFile("holds " + name + ", which " + bad.what());
}

static Weights readNpz(StringRef file) {
  ZipReader zip(file);
  Weights weights;
  for (const ZipEntry &record : recordsOf(zip)) {
    StringRef name = record.name;
    if (!name.consume_back(".npy"))
      throw BadFile("is a zip file, but neither a state dict nor a .npz file");
    weights[name.str()] = readArray(name, viewOf(zip.read(record)));
  }
  return weights;
}

Weights parseWeights(StringRef file) {
  switch (identifyFormat(file)) {
  case FileFormat::StateDict:
    return readStateDict(file);
  case FileFormat::EarlyStateDict:
    return readEarlyStateDict(file);
  case FileFormat::Safetensors:
    return readSafetensors(file);
  case FileFormat::Npz:
  case FileFormat::OtherZip: // Reading it names what is wrong.
    return readNpz(file);
  case FileFormat::TorchScript:
    throw BadFile("is a TorchScript archive, which compiles by itself; weights are a state dict");
  case FileFormat::Empty:
    throw BadFile("is empty");
  default:
    throw BadFile("is neither a state dict from torch.save nor a safetensors or .npz file");
  }
}

} // namespace quench
