// Definitions of the rt dialect.
#include "dialects/rt/IR/Rt.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/rt/IR/RtDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/rt/IR/RtTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/rt/IR/RtOps.cpp.inc"

namespace quench::rt {

void RtDialect::initialize() {
  addTypes<AnyType, ObjectType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/rt/IR/RtOps.cpp.inc"
      >();
}

bool isArgument(Value value) {
  auto unboxed = value.getDefiningOp<UnboxOp>();
  auto box = unboxed ? dyn_cast<BlockArgument>(Value(unboxed.getBox())) : nullptr;
  return box && isa_and_present<FunctionOpInterface>(box.getOwner()->getParentOp());
}

void CallOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (!getPure())
    effects.emplace_back(MemoryEffects::Write::get());
  else if (getResult() && getService().starts_with("new_")) // Two new lists are never one.
    effects.emplace_back(MemoryEffects::Allocate::get(), getOperation()->getOpResult(0));
}

} // namespace quench::rt
