#include "dialects/kernel/Transforms/ByReduction.h"

#include "dialects/kernel/Transforms/Allocation.h"

using namespace mlir;

namespace quench::kernel {

void multiplyByReduction(LaunchOp launch, Symbols &symbols) {
  Stage epilogue = Stage::read(launch.getStages()[0], symbols);
  const Strided &left = epilogue.left, &right = epilogue.right;
  size_t batch = epilogue.batchLoops, n = epilogue.sizes.size() - 1;
  Linear inLeft = left.address(), inRight = right.address();
  inLeft.steps.insert(inLeft.steps.begin() + n, 0);
  std::rotate(inRight.steps.begin() + batch, inRight.steps.end() - 1, inRight.steps.end());
  inRight.steps.insert(inRight.steps.begin() + batch, n - batch, 0);

  ImplicitLocOpBuilder host(launch.getLoc(), launch);
  Type element = getElementTypeOrSelf(left.handle);
  Block &last = epilogue.body->front();
  bool isPlain = last.getTerminator()->getOperand(0) == last.getArgument(0) &&
                 getElementTypeOrSelf(epilogue.outputs[0].tensor) == element;
  Operand sums = epilogue.outputs[0];
  if (!isPlain) {
    Strided own = allocate(host, symbols, element, epilogue.sizes);
    sums = {own.handle, own.address()};
  }

  Region body;
  auto b = startBody(body, host.getLoc());
  auto next = [&] { return body.addArgument(element, b.getLoc()); };
  Value x = next(), y = next(), sum = next();
  b.create<linalg::YieldOp>(
      b.create<arith::AddFOp>(sum, b.create<arith::MulFOp>(x, y)).getResult());
  Stage products{.kind = StageKind::Reduction,
                 .sizes = epilogue.sizes,
                 .inputs = {{right.handle, inRight}, {left.handle, inLeft}},
                 .outputs = {sums},
                 .body = &body,
                 .neutral = b.getZeroAttr(element)};
  llvm::append_range(products.sizes, ArrayRef(left.sizes).drop_front(n));
  products.outputs[0].address.steps.resize(products.sizes.size());
  bool isLeftWider = llvm::count(inLeft.steps, 0) < llvm::count(inRight.steps, 0);
  products.orderReduction(n + 1, orderOf((isLeftWider ? inLeft : inRight).steps, symbols));
  products.launch(host, symbols);

  if (isPlain)
    return launch.erase();
  epilogue.kind = StageKind::Elementwise;
  epilogue.encoding.reset();
  epilogue.inputs.insert(epilogue.inputs.begin(), sums);
  epilogue.reorder(orderOf(epilogue.outputs[0].address.steps, symbols));
  epilogue.replace(launch.getStages()[0], symbols);
}

} // namespace quench::kernel
