// The kernel dialect's attributes, and where each may stand.
#include "dialects/kernel/IR/Kernel.h"
#include "dialects/kernel/IR/Target.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/kernel/IR/KernelDialect.cpp.inc"
#include "dialects/kernel/IR/KernelEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/IR/KernelAttributes.cpp.inc"

namespace quench::kernel {

void KernelDialect::initialize() {
  addAttributes<TargetAttr, FusionAttr, EncodingAttr, LayoutAttr, GridAttr>();
  addOperations<LaunchOp, StageOp, ViewOp, IotaOp, ScratchOp, RowBlockOp, ScratchBaseOp>();
}

static llvm::Expected<Target> resolve(TargetKind kind, StringRef cpus) {
  std::string name = stringifyTargetKind(kind).str();
  llvm::replace(name, '_', '-');
  return Target::named(name, cpus);
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError, TargetKind kind,
                                 StringRef cpus, bool) {
  llvm::Expected<Target> target = resolve(kind, cpus);
  return target ? success() : emitError() << llvm::toString(target.takeError());
}

void setTarget(ModuleOp module, const Target &target) {
  module.getContext()->loadDialect<KernelDialect>();
  module->setAttr(kTargetAttribute,
                  TargetAttr::get(module.getContext(), static_cast<TargetKind>(target.kind),
                                  target.cpuNames, target.tf32));
}

static TargetAttr findTarget(Operation *op) {
  while (op->getParentOp() && !isa<ModuleOp>(op))
    op = op->getParentOp();
  return op->getAttrOfType<TargetAttr>(kTargetAttribute);
}

Target targetOf(Operation *op) {
  TargetAttr given = findTarget(op);
  if (!given)
    return llvm::cantFail(resolve(TargetKind::Cpu, ""));
  Target target = llvm::cantFail(resolve(given.getKind(), given.getCpus()));
  target.tf32 = given.getTf32();
  return target;
}

bool isForGpu(Operation *op) {
  TargetAttr given = findTarget(op);
  return given && llvm::is_contained({TargetKind::Cuda, TargetKind::CudaEmulated}, given.getKind());
}

std::optional<Fusion> fusionOf(Operation *op) {
  auto fusion = op ? op->getAttrOfType<FusionAttr>(kFusionAttribute) : nullptr;
  return fusion ? std::optional(fusion.getValue()) : std::nullopt;
}

bool isComputedAtUse(Operation *op) {
  std::optional<Fusion> fusion = fusionOf(op);
  return fusion == Fusion::Fused || fusion == Fusion::Duplicated;
}

bool isStored(Operation *op) {
  return nd::isNewTensor(op) && fusionOf(op).value_or(Fusion::Duplicated) == Fusion::Duplicated;
}

ArrayRef<unsigned> layoutOf(Operation *op) {
  auto layout = op->getAttrOfType<LayoutAttr>(kLayoutAttribute);
  return layout ? layout.getOrder() : ArrayRef<unsigned>();
}

bool isFusable(OpOperand &use) {
  if (isa<nd::GatherOp, nd::CopyOp, nd::ScatterOp>(use.getOwner()))
    return use.getOperandNumber() > 0;
  return isa<nd::MapOp, nd::ReduceOp, nd::PadOp, nd::ConcatOp>(use.getOwner());
}

/// Whether each user can do without the tensor's memory, if it is computed in this way.
static bool allowsFusion(Value tensor, Fusion fusion) {
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<nd::ViewOp, nd::CastOp>(user))
      return allowsFusion(user->getResult(0), fusion);
    auto map = dyn_cast<nd::MapOp>(user);
    if (fusionOf(user) == Fusion::Unused || (map && use.getOperandNumber() < map.countModels()))
      return true;
    if (fusion == Fusion::Banded && isa<nd::ContractOp>(user))
      return use.getOperandNumber() == 0;
    return fusion != Fusion::Unused && isFusable(use);
  });
}

static bool canHave(Operation *op, Fusion fusion) {
  bool isPointwise = isa<nd::MapOp, nd::FillOp, nd::IotaOp>(op);
  if (fusion == Fusion::Duplicated)
    return isPointwise;
  bool isPossible = fusion == Fusion::Unused   ? nd::isNewTensor(op)
                    : fusion == Fusion::Banded ? isa<nd::PadOp>(op) && !isForGpu(op)
                                               : isPointwise || op->hasAttr(kUnrolledAttribute) ||
                                                     isa<nd::GatherOp, nd::ContractOp>(op);
  return isPossible && allowsFusion(op->getResult(0), fusion);
}

static bool canHave(Operation *op, LayoutAttr layout) {
  return nd::isNewTensor(op) &&
         std::ssize(layout.getOrder()) == nd::typeOf(op->getResult(0)).getRank() &&
         isPermutationVector(llvm::to_vector_of<int64_t>(layout.getOrder()));
}

static bool canUnroll(nd::ReduceOp op) {
  ArrayRef<int64_t> taps = op.getInput().getType().getShape().drop_front(op.getType().getRank());
  return llvm::all_of(taps, [](int64_t size) { return size > 0; });
}

static bool canJoin(nd::ConcatOp op) {
  return llvm::all_of(op.getInputs(), [&](Value input) {
    return nd::typeOf(input).getShape()[op.getDimension()] == 1;
  });
}

template <typename Element>
static bool isArrayOf(Attribute value) {
  return isa<ArrayAttr>(value) && llvm::all_of(cast<ArrayAttr>(value), llvm::IsaPred<Element>);
}

static bool fits(Operation *op, StringRef name, Attribute value) {
  bool isUnit = isa<UnitAttr>(value);
  if (name == kTargetAttribute)
    return isa<ModuleOp>(op) && isa<TargetAttr>(value);
  if (name == kFusionAttribute)
    return isa<FusionAttr>(value) && canHave(op, cast<FusionAttr>(value).getValue());
  if (name == kLayoutAttribute)
    return isa<LayoutAttr>(value) && canHave(op, cast<LayoutAttr>(value));
  if (name == kEncodingAttribute)
    return isa<EncodingAttr>(value) && isa<nd::ContractOp>(op) &&
           getElementTypeOrSelf(op->getOperand(1)).isF32();
  if (name == kUnrolledAttribute)
    return isUnit && isa<nd::ReduceOp>(op) && canUnroll(cast<nd::ReduceOp>(op));
  if (name == kJointAttribute)
    return isUnit && isa<nd::ConcatOp>(op) && canJoin(cast<nd::ConcatOp>(op));
  if (name == kParallelAttribute)
    return isUnit && op->getNumRegions() == 1;
  return isa<FunctionOpInterface>(op) &&
         llvm::StringSwitch<bool>(name)
             .Case(kWrittenAttribute, isa<DenseI32ArrayAttr>(value))
             .Cases(kSeparableAttribute, kNarrowAttribute, isUnit)
             .Case(kVariantAttribute, isa<IntegerAttr>(value))
             .Case(kVariantsAttribute, isArrayOf<FlatSymbolRefAttr>(value))
             .Case(kGridsAttribute, isArrayOf<GridAttr>(value))
             .Default(false);
}

LogicalResult KernelDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (fits(op, attribute.getName(), attribute.getValue()))
    return success();
  return op->emitOpError() << "cannot have " << attribute.getName().getValue() << " = "
                           << attribute.getValue();
}

} // namespace quench::kernel
