#include "dialects/nd/Transforms/ConstantElements.h"

#include "dialects/nd/IR/Nd.h"
#include "lib/Support/DType.h"

using namespace mlir;

namespace quench {
namespace {

struct Loop {
  int64_t size, fromBytes, toBytes;
};

void copyNest(ArrayRef<Loop> loops, const char *from, char *to, int64_t elementBytes) {
  Loop loop = loops.consume_front();
  for (int64_t i = 0; i < loop.size; ++i, from += loop.fromBytes, to += loop.toBytes)
    if (!loops.empty())
      copyNest(loops, from, to, elementBytes);
    else if (elementBytes == sizeof(float)) // The usual case, without a call for each element.
      std::memcpy(to, from, sizeof(float));
    else
      std::memcpy(to, from, elementBytes);
}

} // namespace

ConstantElements::ConstantElements(RankedTensorType type)
    : type(type), elementBytes(runtime::elementBytes(dtypeOf(type.getElementType()))),
      blob(HeapAsmResourceBlob::allocate(type.getNumElements() * elementBytes, elementBytes)) {
  llvm::fill(blob.getMutableData(), 0);
}

void ConstantElements::copy(ArrayRef<Polynomial> sizes, ElementsAttr source, const Linear &from,
                            const Linear &to) {
  auto bytes = [&](const Polynomial &count) { return count.constantTerm() * elementBytes; };
  SmallVector<Loop> loops{{1, 0, 0}};
  for (auto [size, fromStep, toStep] : llvm::zip_equal(sizes, from.steps, to.steps))
    loops.push_back({size.constantTerm(), bytes(fromStep), bytes(toStep)});
  copyNest(loops, cast<DenseResourceElementsAttr>(source).getData().data() + bytes(from.offset),
           blob.getMutableData().data() + bytes(to.offset), elementBytes);
}

ElementsAttr ConstantElements::finish(StringRef name) {
  return DenseResourceElementsAttr::get(type, name, std::move(blob));
}

ElementsAttr constantElementsOf(const Strided &tensor) {
  auto constant = tensor.handle.getDefiningOp<nd::ConstantOp>();
  auto isFixed = [](const Polynomial &number) { return number.constant().has_value(); };
  if (!constant || !isFixed(tensor.offset) || !llvm::all_of(tensor.sizes, isFixed) ||
      !llvm::all_of(tensor.strides, isFixed))
    return nullptr;
  return constant.getElements();
}

} // namespace quench
