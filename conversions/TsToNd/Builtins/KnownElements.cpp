// Knows the element of a tensor of rank 0 that nothing can have written to. Models keep their flags
// in such tensors, to pass them in a dictionary with the others, and traces their sizes.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "dialects/autograd/IR/Autograd.h"

using namespace mlir;

namespace quench::evaluation {

static bool isUnchanged(Evaluator &e, Fact tensor, nd::FillOp fill) {
  Type type = fill.getValue().getType();
  return type.isInteger() && type == nd::typeOf(fill).getElementType() &&
         e.isInCurrentLoop(tensor) && !e.decisions.sharesTensors() &&
         llvm::all_of(fill->getUsers(), [](Operation *user) {
           return nd::isNewTensor(user) || isa<autograd::SetRequiresGradOp>(user);
         });
}

/// Whether the use neither writes to the tensor nor makes an alias of it.
static bool isPointwiseRead(Evaluator &e, OpOperand &use) {
  auto call = dyn_cast<ts::OperatorCallOp>(use.getOwner());
  StringRef name = call ? call.getCallee().split('.').first : "";
  if (!name.consume_front("aten::") || use.getOperandNumber() == 0 ||
      !e.library.tag(name.rtrim('_'), "pointwise") || e.model.definitionOf(call.getCallee()).symbol)
    return false;
  ts::Definition::Form form = e.library.definitionOf(call.getCallee()).form;
  return isa<ts::TensorType>(call.getOperandTypes()[0]) &&
         (form == ts::Definition::Plain || form == ts::Definition::InPlace);
}

/// All but those of graph constants that only pointwise operators read.
static DenseSet<Attribute> findWritableStorages(Evaluator &e) {
  DenseSet<Attribute> storages;
  AttrTypeWalker walker;
  walker.addWalk([&](ts::TensorAttr tensor) { storages.insert(tensor.getStorage()); });
  e.model.walk([&](Operation *op) {
    if (!isa<ts::ConstantOp>(op) ||
        !llvm::all_of(op->getUses(), [&](OpOperand &use) { return isPointwiseRead(e, use); }))
      walker.walk(op->getAttrDictionary());
  });
  return storages;
}

Fact knownElement(Evaluator &e, Fact tensor) {
  if (!tensor->sizes.empty())
    return nullptr;
  auto fill = tensor->value.getDefiningOp<nd::FillOp>();
  if (fill && (tensor->wrapsNumber || isUnchanged(e, tensor, fill)))
    return tensor->filledWith ? tensor->filledWith : e.number(fill.getValue());
  ts::TensorAttr scalar = e.scalarConstants.lookup(tensor);
  if (!scalar || tensor->dtype() != QUENCH_I64)
    return nullptr;
  if (!e.writableStorages)
    e.writableStorages = findWritableStorages(e);
  return e.writableStorages->contains(scalar.getStorage()) ? nullptr : e.itemOf(scalar);
}

} // namespace quench::evaluation
