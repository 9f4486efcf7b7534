// Fuzzes the readers of .npy and .npz files, and of both formats of state dicts.
#include "lib/Formats/BadFile.h"
#include "lib/Formats/NumPy.h"
#include "lib/Import/Weights/Weights.h"
#include "test/fuzz/Fuzzer.h"

namespace quench {

static void expectInside(int32_t dtype, llvm::ArrayRef<int64_t> sizes,
                         llvm::ArrayRef<int64_t> strides, int64_t offset, size_t bytes) {
  __int128 last = offset, count = 1;
  for (auto [size, stride] : llvm::zip_equal(sizes, strides)) {
    expect(size >= 0 && stride >= 0, "sizes and strides are not negative");
    count *= std::max<int64_t>(size, 1);
    expect(count <= runtime::kMaxSize, "the sizes' product is within the limit");
    last += __int128{size - 1} * stride;
  }
  expect(llvm::is_contained(sizes, 0) || (last + 1) * runtime::elementBytes(dtype) <= bytes,
         "a tensor lies within its storage");
}

void fuzz(llvm::StringRef bytes) {
  try {
    NpyArray array = parseNpy(bytes);
    const QuenchTensor &tensor = array.tensor;
    expectInside(tensor.dtype, llvm::ArrayRef(tensor.sizes, tensor.rank),
                 llvm::ArrayRef(tensor.strides, tensor.rank), 0, array.elements.size());
    array.copyTo(std::vector<char>(array.elements.size()).data());
  } catch (const BadFile &) { // Most inputs are refused, as they should be.
  }
  try {
    for (const auto &[name, weight] : parseWeights(bytes))
      expectInside(weight.dtype, weight.sizes, weight.strides, weight.offset,
                   weight.storage->getBufferSize());
  } catch (const BadFile &) {
  }
}

} // namespace quench
