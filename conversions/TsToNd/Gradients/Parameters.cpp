#include "conversions/TsToNd/Gradients/Parameters.h"

#include "dialects/autograd/Analysis/Activity.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::autograd {

static bool hasTag(Value tensor, StringRef name) {
  return tensor.getDefiningOp() && tensor.getDefiningOp()->hasAttr(name);
}

static bool surelyIsParameter(Value tensor) {
  tensor = viewedTensor(tensor);
  if (auto choice = tensor.getDefiningOp<arith::SelectOp>())
    return surelyIsParameter(choice.getTrueValue()) && surelyIsParameter(choice.getFalseValue());
  if (auto branch = tensor.getDefiningOp<scf::IfOp>())
    return llvm::all_of(ArrayRef{branch.thenYield(), branch.elseYield()}, [&](scf::YieldOp end) {
      return surelyIsParameter(end.getOperand(cast<OpResult>(tensor).getResultNumber()));
    });
  return hasTag(tensor, kParameter);
}

/// A view that is not passed over is detached, or a buffer.
static bool surelyIsUnmarked(Value tensor) {
  Operation *op = viewedTensor(tensor).getDefiningOp();
  return !canHaveGradient(tensor) || nd::isNewTensor(op) ||
         (isa_and_present<nd::ViewOp>(op) && !op->hasAttr(kParameter));
}

void unmark(evaluation::Evaluator &e, Value tensor) {
  if (!surelyIsUnmarked(tensor))
    e.builder.create<SetRequiresGradOp>(tensor, e.valueOf(e.boolean(false)));
}

evaluation::Fact askRequirement(evaluation::Evaluator &e, Value tensor) {
  if (surelyIsParameter(tensor))
    return e.boolean(true);
  if (surelyIsUnmarked(tensor))
    return e.boolean(false);
  return e.number(e.builder.create<RequiresGradOp>(tensor));
}

} // namespace quench::autograd
