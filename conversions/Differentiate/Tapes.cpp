#include "conversions/Differentiate/Tapes.h"

#include "dialects/autograd/Analysis/Sharing.h"
#include "quench/quench.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace quench::autograd {

Value service(ImplicitLocOpBuilder &builder, StringRef name, ValueRange boxes) {
  return builder.create<rt::CallOp>(builder.getType<rt::AnyType>(), name, boxes, /*pure=*/true)
      .getResult();
}

void perform(ImplicitLocOpBuilder &builder, StringRef name, ValueRange boxes) {
  builder.create<rt::CallOp>(Type(), name, boxes, /*pure=*/false);
}

Value boxed(ImplicitLocOpBuilder &builder, Value value) {
  Type type = value.getType();
  if (isa<rt::AnyType>(type))
    return value;
  if (nd::isTensor(value))
    return builder.create<rt::BoxOp>(value, QUENCH_TENSOR, detailOf(value));
  return builder.create<rt::BoxOp>(value,
                                   type.isF64()        ? QUENCH_FLOAT
                                   : type.isInteger(1) ? QUENCH_BOOL
                                                       : QUENCH_INT,
                                   0);
}

Value keyOf(ImplicitLocOpBuilder &builder, Value tensor) {
  Value key = boxed(builder, tensor);
  key.getDefiningOp()->setAttr(kDetached, builder.getUnitAttr());
  return key;
}

static bool isCheap(Operation *op) {
  return op && (isa<nd::ViewOp, nd::CastOp, nd::FillOp, nd::IotaOp>(op) ||
                isa<arith::ArithDialect>(op->getDialect()));
}

void connectByTape(Value tape, Value index, Block &forward, Block &reversed,
                   bool isDifferentiable) {
  // A rule is handed more than it reads, and the tape should not keep that alive.
  reversed.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != index.getDefiningOp() && isOpTriviallyDead(op))
      op->erase();
  });
  SmallVector<OpOperand *> uses;
  reversed.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (use.get().getParentBlock() == &forward)
        uses.push_back(&use);
  });
  if (uses.empty() && !Loop::of(forward.getParentOp()))
    return;

  auto writer = ImplicitLocOpBuilder::atBlockTerminator(tape.getLoc(), &forward);
  ImplicitLocOpBuilder reader(tape.getLoc(), tape.getContext());
  reader.setInsertionPointAfterValue(index);
  Value tuple = service(reader, "get_item", {tape, boxed(reader, index)});
  SmallVector<Value> items;
  IRMapping copies;
  std::function<void(Value)> restore = [&](Value value) {
    if (value.getParentBlock() != &forward || copies.contains(value))
      return;
    if (Operation *op = value.getDefiningOp(); isCheap(op)) {
      llvm::for_each(op->getOperands(), restore);
      reader.clone(*op, copies);
      return;
    }
    Value offset = reader.create<arith::ConstantIntOp>(std::ssize(items), 64);
    Value item = service(reader, "get_item", {tuple, boxed(reader, offset)});
    if (items.emplace_back(boxed(writer, value)) != value) {
      item = reader.create<rt::UnboxOp>(value.getType(), item);
      if (!isDifferentiable)
        items.back().getDefiningOp()->setAttr(kDetached, writer.getUnitAttr());
    }
    copies.map(value, item);
  };
  for (OpOperand *use : uses) {
    restore(use->get());
    use->set(copies.lookup(use->get()));
  }
  Value all = service(writer, "new_tuple", items);
  perform(writer, "append", {tape, all});
}

} // namespace quench::autograd
