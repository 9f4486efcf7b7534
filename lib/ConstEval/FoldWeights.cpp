#include "lib/ConstEval/FoldWeights.h"

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/nd/Analysis/Costs.h"
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"
#include "lib/Support/Files.h"
#include "lib/Target/Outputs.h"
#include "quench/load.hpp"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace quench {

#define GEN_PASS_DEF_FOLDWEIGHTS
#include "lib/ConstEval/Passes.h.inc"

namespace {

/// A result may be this many times as large as the constants behind it, or else this large.
constexpr int64_t kMaxGrowth = 4, kAlwaysSmall = 1 << 18;
/// Work on fewer elements than this takes less time than optimising its code would.
constexpr int64_t kWorthOptimizing = 1 << 20;

/// Finds the last constant tensors on the way to the rest of the program.
class Frontier {
public:
  explicit Frontier(ModuleOp module) : groups(module), observed(module, groups) {
    module.walk<WalkOrder::PreOrder>([&](Operation *op) { visit(op); });
    for (auto &[op, known] : constants)
      if (nd::isNewTensor(op) && known.isWorthIt && isNeeded(op))
        ops.push_back(op);
  }

  SmallVector<Operation *> ops;

private:
  struct Known {
    int64_t savedElements = 0;
    bool isWorthIt = false; ///< Otherwise a kernel computes it faster than it could load it.
  };

  void visit(Operation *op) {
    if (!isa<nd::NdDialect>(op->getDialect()) ||
        isa<nd::EmptyOp, nd::ReinterpretOp, nd::DeviceCallOp>(op) || op->getNumResults() != 1 ||
        !nd::isTensor(op->getResult(0)))
      return;
    Value result = op->getResult(0);
    if (!nd::typeOf(result).hasStaticShape() || groups.isWritten(result))
      return;
    int64_t count = nd::typeOf(result).getNumElements();
    bool needsGpu = isa<nd::ContractOp>(op) &&
                    isa<Float16Type, BFloat16Type>(nd::typeOf(op->getOperand(0)).getElementType());
    if (count == 0 || needsGpu)
      return;
    auto map = dyn_cast<nd::MapOp>(op);
    Known known{isa<nd::ConstantOp>(op) ? count : 0,
                map ? nd::isCostly(map.getFunction())
                    : !isa<nd::FillOp, nd::IotaOp, nd::ViewOp, nd::CastOp>(op)};
    for (Value operand : op->getOperands()) {
      auto *found = constants.find(operand.getDefiningOp());
      if (found != constants.end()) {
        known.savedElements = std::max(known.savedElements, found->second.savedElements);
        known.isWorthIt |= found->second.isWorthIt;
      } else if (!matchPattern(operand, m_Constant())) {
        return;
      }
    }
    known.isWorthIt |= feedsProduct(op) && !isa<nd::FillOp>(op);
    if (!nd::isNewTensor(op) || (observed.isPlainValue(result) &&
                                 count <= std::max(kAlwaysSmall, kMaxGrowth * known.savedElements)))
      constants[op] = known;
  }

  static bool feedsProduct(Operation *op) {
    return llvm::any_of(op->getUsers(), [](Operation *user) {
      return isa<nd::ContractOp>(user) || (isa<nd::ViewOp>(user) && feedsProduct(user));
    });
  }

  bool isNeeded(Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return !constants.contains(user) || (!nd::isNewTensor(user) && isNeeded(user));
    });
  }

  AliasGroups groups;
  ObservedStrides observed;
  llvm::MapVector<Operation *, Known> constants;
};

/// Builds a program whose one method gives a tuple of these tensors, each row-major.
class Extract {
public:
  explicit Extract(Location location)
      : b(location, location.getContext()), module(ModuleOp::create(location)) {}

  OwningOpRef<ModuleOp> of(ArrayRef<Operation *> ops) {
    startFunction(rt::kInitializer);
    b.create<func::ReturnOp>(b.create<rt::BoxOp>(Value(), QUENCH_NONE, 0).getResult());
    StringAttr name = startFunction("weights");
    SmallVector<Value> boxes;
    for (Operation *op : ops) {
      nd::TensorType type = nd::typeOf(op->getResult(0));
      Value dense = b.create<nd::MapOp>(type, nd::Function::Cast, copyOf(op->getResult(0)),
                                        /*dense=*/true, ValueRange());
      boxes.push_back(b.create<rt::BoxOp>(
          dense, QUENCH_TENSOR,
          runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank())));
    }
    b.create<func::ReturnOp>(
        b.create<rt::CallOp>(b.getType<rt::AnyType>(), "new_tuple", boxes, /*pure=*/false)
            .getResult());

    Attribute method =
        rt::MethodAttr::get(b.getContext(), name, FlatSymbolRefAttr::get(name), {}, {});
    module.get()->setAttrs({{rt::kMethodsAttribute, b.getArrayAttr(method)},
                            {rt::kStateSlotsAttribute, b.getI64IntegerAttr(0)},
                            {rt::kStateLayoutAttribute, b.getStringAttr("")}});
    return std::move(module);
  }

private:
  StringAttr startFunction(StringRef name) {
    b.setInsertionPointToEnd(module->getBody());
    auto function = b.create<func::FuncOp>(name, b.getFunctionType({}, b.getType<rt::AnyType>()));
    b.setInsertionPointToEnd(function.addEntryBlock());
    return function.getSymNameAttr();
  }

  Value copyOf(Value value) {
    if (copies.contains(value))
      return copies.lookup(value);
    for (Value operand : value.getDefiningOp()->getOperands())
      copyOf(operand);
    Operation *copy = b.clone(*value.getDefiningOp(), copies);
    copy->removeAttr(kernel::kEncodingAttribute);
    if (auto gather = dyn_cast<nd::GatherOp>(copy))
      clampIndices(gather);
    return copy->getResult(0);
  }

  /// The check that guards a gather is left behind, and might never have let it run.
  void clampIndices(nd::GatherOp gather) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(gather);
    for (auto [index, size] :
         llvm::zip(gather.getIndicesMutable(), gather.getSource().getType().getShape()))
      for (auto [function, bound] :
           {std::pair{nd::Function::Min, size - 1}, {nd::Function::Max, 0}}) {
        Type type = index.get().getType();
        Value limit =
            b.create<nd::FillOp>(type, b.create<arith::ConstantIntOp>(bound, 64), ValueRange());
        index.set(b.create<nd::MapOp>(type, function, ValueRange{index.get(), limit},
                                      /*dense=*/false, ValueRange()));
      }
  }

  ImplicitLocOpBuilder b;
  OwningOpRef<ModuleOp> module;
  IRMapping copies;
};

void replace(Operation *op, const void *elements) {
  nd::TensorType type = nd::typeOf(op->getResult(0));
  Type element = type.getElementType();
  int64_t count = type.getNumElements(), width = runtime::elementBytes(dtypeOf(element));
  auto saved = DenseResourceElementsAttr::get(
      RankedTensorType::get(count, element), "folded",
      HeapAsmResourceBlob::allocateAndCopyWithAlign(
          ArrayRef(static_cast<const char *>(elements), count * width), width));
  ImplicitLocOpBuilder b(op->getLoc(), op);
  AffineExpr place = b.getAffineConstantExpr(0);
  for (int64_t d = type.getRank(), stride = 1; d-- > 0; stride *= type.getDimSize(d))
    place = b.getAffineDimExpr(d) * stride + place;
  Value flat = b.create<nd::ConstantOp>(b.getType<nd::TensorType>(count, element), saved);
  op->replaceAllUsesWith(b.create<nd::ViewOp>(type, flat, AffineMap::get(type.getRank(), 0, place),
                                              ValueRange(), ValueRange()));
}

/// The same on every machine, so that the results round alike and outputs are reproducible.
Target anyMachine() { return llvm::cantFail(Target::named("cpu", "x86-64-v2")); }

llvm::Error fold(ArrayRef<Operation *> ops, AddLowering addLowering) {
  OwningOpRef<ModuleOp> program = Extract(ops[0]->getLoc()).of(ops);
  kernel::setTarget(*program, anyMachine());
  PassManager passes(program->getContext());
  addLowering(passes);
  if (failed(passes.run(*program)))
    return llvm::createStringError("their program does not compile");

  llvm::Expected<ScratchFile> library = ScratchFile::create();
  if (!library)
    return library.takeError();
  int64_t count = 0;
  for (Operation *op : ops)
    count += nd::typeOf(op->getResult(0)).getNumElements();
  CodeOptions options{anyMachine(), count >= kWorthOptimizing,
                      /*sanitize=*/false};
  if (llvm::Error error = writeSharedLibrary(*program, options, library->path()))
    return error;
  std::string problem;
  std::shared_ptr<const QuenchApi> api = loadModel(library->path(), problem);
  QuenchInstance *instance = api ? api->create(0) : nullptr;
  if (!instance)
    return llvm::createStringError(api ? "out of memory" : problem);
  auto destruction = llvm::make_scope_exit([&] { api->destroy(instance); });
  QuenchValue results;
  if (api->call(instance, 0, nullptr, 0, &results) != 0)
    return llvm::createStringError(api->error(instance));
  const QuenchValue *items = api->items(results, &count);
  for (auto [op, item] : llvm::zip_equal(ops, ArrayRef(items, count))) {
    QuenchTensor tensor;
    api->tensor(item, &tensor);
    replace(op, tensor.data);
  }
  api->release(instance, results);
  return llvm::Error::success();
}

struct FoldWeights : impl::FoldWeightsBase<FoldWeights> {
  explicit FoldWeights(AddLowering addLowering) : addLowering(addLowering) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager lowering(ModuleOp::getOperationName());
    addLowering(lowering);
    lowering.getDependentDialects(registry);
  }

  void runOnOperation() override {
    Frontier frontier(getOperation());
    if (frontier.ops.empty())
      return;
    if (llvm::Error error = fold(frontier.ops, addLowering))
      emitWarning(UnknownLoc::get(&getContext()))
          << "arithmetic on weights is left to each call: " << llvm::toString(std::move(error));
  }

  AddLowering addLowering;
};

} // namespace

std::unique_ptr<Pass> createFoldWeights(AddLowering addLowering) {
  return std::make_unique<FoldWeights>(addLowering);
}

} // namespace quench
