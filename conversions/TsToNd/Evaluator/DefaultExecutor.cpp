// Gives an operator the operands that LibTorch's default executor gives it, whose passes turn some
// constants into numbers and put casts into autocast blocks. lib/Operators/core/default_executor.py
// says which operators they do that for.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Values/Encoded.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace quench::evaluation {

static Fact numberIn(Evaluator &e, const char *bytes, Type type) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Type part = complex.getElementType();
    return e.make({.kind = Kind::Complex,
                   .items = {numberIn(e, bytes, part),
                             numberIn(e, bytes + part.getIntOrFloatBitWidth() / 8, part)}});
  }
  unsigned size = runtime::elementBytes(dtypeOf(type));
  APInt bits(8 * size, 0);
  llvm::LoadIntFromMemory(bits, reinterpret_cast<const uint8_t *>(bytes), size);
  if (auto real = dyn_cast<FloatType>(type))
    return e.real(APFloat(real.getFloatSemantics(), bits).convertToDouble());
  if (dtypeOf(type) == QUENCH_B8)
    return e.boolean(!bits.isZero());
  return e.integer(dtypeOf(type) == QUENCH_U8 ? static_cast<int64_t>(bits.getZExtValue())
                                              : bits.getSExtValue());
}

Fact Evaluator::itemOf(ts::TensorAttr tensor) {
  auto elements = cast<DenseResourceElementsAttr>(
      model.lookUp<ts::StorageOp>(tensor.getStorage().getValue()).getElements());
  Type type = elements.getElementType();
  return numberIn(
      *this, elements.getData().data() + tensor.getOffset() * runtime::elementBytes(dtypeOf(type)),
      type);
}

Fact Evaluator::graphConstant(Attribute attribute) {
  Fact fact = constant(attribute);
  if (fact->is(Kind::Tensor))
    fact->site = Decisions::kRoot; // No slot of the state could hold its handle.
  if (auto tensor = dyn_cast<ts::TensorAttr>(attribute); tensor && tensor.getSizes().empty())
    scalarConstants[fact] = tensor;
  return fact;
}

bool Evaluator::isAutocast(Fact manager) {
  ts::ClassOp type = classOf(manager->kind, manager->detail);
  return type && type.getSymName().starts_with("__torch__.torch.") &&
         type.getSymName().contains(".autocast_mode.") && type.getSymName().ends_with(".autocast");
}

Fact Evaluator::autocastBlocks() {
  SmallVector<Fact> blocks;
  for (Fact manager : contextManagers)
    if (isAutocast(manager))
      blocks.push_back(tuple({getField(manager, "device"), getField(manager, "_enabled"),
                              getField(manager, "fast_dtype")}));
  return list(blocks);
}

static bool mayBeTensor(Fact fact) {
  return fact->is(Kind::Tensor) || isEncodedTensor(*fact) ||
         llvm::any_of(fact->members, [](const Form &form) { return form.kind == Kind::Tensor; });
}

Fact Evaluator::rewriteOperands(ts::OperatorCallOp op, func::FuncOp definition,
                                MutableArrayRef<Fact> operands) {
  bool inAutocast = llvm::any_of(contextManagers, [&](Fact each) { return isAutocast(each); });
  bool hasDtype = false;
  for (unsigned i = 0; inAutocast && i < operands.size() && i < definition.getNumArguments(); ++i)
    hasDtype |= definition.getArgAttrOfType<StringAttr>(i, ts::kNameAttribute) == "dtype" &&
                !operands[i]->is(Kind::None);

  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (ts::TensorAttr scalar = scalarConstants.lookup(operand)) {
      Fact asNumber = callImplicit("takes_constant_as_number",
                                   {text(op.getCallee()), integer(static_cast<int64_t>(index))});
      if (asNumber->is(Kind::Never))
        return asNumber;
      if (truthOf(asNumber) == true)
        operand = itemOf(scalar);
    }
    if (inAutocast && mayBeTensor(operand)) {
      operand = callImplicit("autocast_operand",
                             {text(op.getCallee().split('.').first), operand, boolean(hasDtype)});
      if (operand->is(Kind::Never))
        return operand;
    }
  }
  return none();
}

} // namespace quench::evaluation
