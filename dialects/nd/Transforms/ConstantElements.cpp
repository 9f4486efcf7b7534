#include "dialects/nd/Transforms/ConstantElements.h"

#include "dialects/nd/IR/DeferredConstants.h"
#include "dialects/nd/IR/Nd.h"
#include "lib/Support/DType.h"

using namespace mlir;

namespace quench {
namespace {

using Loop = ConstantElements::Loop;

template <size_t bytes>
void copyNest(ArrayRef<Loop> loops, const char *from, char *to) {
  if (loops.size() > 2) {
    for (int64_t i = 0; i < loops[0].size; ++i)
      copyNest<bytes>(loops.drop_front(), from + i * loops[0].fromStep * bytes,
                      to + i * loops[0].toStep * bytes);
    return;
  }
  // The outer loop goes in runs, which use up the cache lines that a transposition reads.
  constexpr int64_t kRun = 16;
  Loop outer = loops[0], inner = loops[1];
  for (int64_t first = 0; first < outer.size; first += kRun)
    for (int64_t j = 0; j < inner.size; ++j) {
      const char *source = from + (first * outer.fromStep + j * inner.fromStep) * bytes;
      char *target = to + (first * outer.toStep + j * inner.toStep) * bytes;
      for (int64_t left = std::min(kRun, outer.size - first); left > 0;
           --left, source += outer.fromStep * bytes, target += outer.toStep * bytes)
        std::memcpy(target, source, bytes);
    }
}

} // namespace

void ConstantElements::copy(ArrayRef<Polynomial> sizes, ElementsAttr source, const Linear &from,
                            const Linear &to) {
  Copy copy{{}, from.offset.constantTerm(), to.offset.constantTerm()};
  for (auto [size, fromStep, toStep] : llvm::zip_equal(sizes, from.steps, to.steps))
    if (size != 1)
      copy.loops.push_back({size.constantTerm(), fromStep.constantTerm(), toStep.constantTerm()});
  while (copy.loops.size() < 2)
    copy.loops.push_back({1, 0, 0});
  copies.push_back(std::move(copy));
  sources.push_back(source);
}

ElementsAttr ConstantElements::finish(StringRef name) {
  SmallVector<int64_t> parameters;
  for (const Copy &copy : copies) {
    parameters.append({copy.from, copy.to, std::ssize(copy.loops)});
    for (Loop loop : copy.loops)
      parameters.append({loop.size, loop.fromStep, loop.toStep});
  }
  return nd::computedConstant(
      type, name, sources,
      [type = type, copies = std::move(copies)](ArrayRef<const char *> data) {
        AsmResourceBlob blob = nd::zerosOf(type);
        int64_t bytes = runtime::elementBytes(dtypeOf(type.getElementType()));
        auto run = std::array{copyNest<1>, copyNest<2>, copyNest<4>, copyNest<8>,
                              copyNest<16>}[llvm::Log2_64(bytes)];
        for (auto [copy, source] : llvm::zip_equal(copies, data))
          run(copy.loops, source + copy.from * bytes,
              blob.getMutableData().data() + copy.to * bytes);
        return blob;
      },
      parameters);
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
