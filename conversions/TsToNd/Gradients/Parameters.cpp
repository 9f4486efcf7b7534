#include "conversions/TsToNd/Gradients/Parameters.h"

#include "conversions/TsToNd/Gradients/Requirements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::gradients {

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

bool isParameter(evaluation::Evaluator &e, Value tensor) {
  if (surelyIsParameter(tensor))
    return true;
  if (!nd::isFresh(viewedTensor(tensor).getDefiningOp()))
    e.builder.create<ts::OperatorCallOp>(TypeRange(), kRequires, tensor);
  return false;
}

static bool mayBeParameter(Sharing &sharing, Value tensor) {
  SetVector<Value> reached;
  reached.insert(tensor);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (!reached[next] || !nd::isTensor(reached[next]))
      continue;
    Value viewed = viewedTensor(reached[next]);
    if (hasTag(viewed, kParameter))
      return true;
    if (isa_and_present<arith::SelectOp, nd::ReshapeOp, nd::ContiguousOp>(viewed.getDefiningOp()))
      reached.insert_range(viewed.getDefiningOp()->getOperands());
    else
      reached.insert_range(sharing.handles(viewed));
  }
  return false;
}

void checkParameterQueries(evaluation::Evaluator &e, func::FuncOp function) {
  std::optional<Sharing> sharing;
  for (Operation *query : markersIn(function, kRequires)) {
    e.builder.setLoc(query->getLoc());
    if (mayBeParameter(sharing ? *sharing : sharing.emplace(function), query->getOperand(0)))
      e.refuse("only the run could tell whether this tensor requires a gradient");
    query->erase();
  }
  function.walk([](nd::ViewOp view) {
    view->removeAttr(kParameter);
    view->removeAttr(kDetach);
  });
}

} // namespace quench::gradients
