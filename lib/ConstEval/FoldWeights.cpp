#include "lib/ConstEval/FoldWeights.h"

#include "dialects/kernel/IR/Target.h"
#include "dialects/nd/Analysis/Costs.h"
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/IR/DeferredConstants.h"
#include "lib/ConstEval/WeightsProgram.h"
#include "lib/Host/Invocation.h"
#include "lib/Support/DType.h"
#include "lib/Support/Files.h"
#include "lib/Target/Outputs.h"
#include "quench/load.hpp"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"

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
    // The one result that each operation leads to, or null if there are several.
    DenseMap<Operation *, Operation *> goals;
    SmallVector<Operation *> found;
    for (auto &[op, known] : llvm::reverse(constants)) {
      bool isShared = goals.contains(op) && !goals[op] && (known.savedElements || known.isWorthIt);
      if (nd::isNewTensor(op) && known.isWorthIt && isNeeded(op))
        needed.insert(op);
      if (needed.contains(op) || (nd::isNewTensor(op) && isShared))
        found.push_back(goals[op] = op);
      if (!goals.contains(op))
        continue;
      for (Operation *goal = goals[op]; Value operand : op->getOperands())
        if (auto [other, isNew] = goals.try_emplace(operand.getDefiningOp(), goal);
            other->second != goal)
          other->second = nullptr;
    }
    results.insert_range(llvm::reverse(found));
  }

  /// Those that the program needs, and those from which several of them are computed, in order.
  SetVector<Operation *> results;
  DenseSet<Operation *> needed;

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

/// The same on every machine, so that the results round alike and outputs are reproducible.
Target anyMachine() { return llvm::cantFail(Target::named("cpu", "x86-64-v2")); }

struct LoadedProgram {
  std::shared_ptr<const QuenchApi> api;
  std::optional<Invocation> calls;
};

llvm::Expected<std::shared_ptr<LoadedProgram>> load(ModuleOp program, AddLowering addLowering,
                                                    bool optimize) {
  kernel::setTarget(program, anyMachine());
  PassManager passes(program.getContext());
  passes.enableVerifier(false); // The stages' checks verify.
  addLowering(passes);
  if (failed(passes.run(program)))
    return llvm::createStringError("their program does not compile");
  llvm::Expected<ScratchFile> library = ScratchFile::create();
  if (!library)
    return library.takeError();
  CodeOptions options{anyMachine(), optimize, /*sanitize=*/false, /*isOutput=*/false};
  if (llvm::Error error = writeSharedLibrary(program, options, library->path()))
    return error;
  std::string problem;
  auto loaded = std::make_shared<LoadedProgram>();
  loaded->api = loadModel(library->path(), problem);
  QuenchInstance *instance = loaded->api ? loaded->api->create(/*threads=*/1) : nullptr;
  if (!instance)
    return llvm::createStringError(loaded->api ? "out of memory" : problem);
  loaded->calls.emplace(*loaded->api, instance);
  return loaded;
}

/// Nothing but a lack of memory can make the call fail.
AsmResourceBlob call(const std::shared_ptr<LoadedProgram> &program, int64_t method,
                     ArrayRef<Attribute> sources, ArrayRef<const char *> data, ShapedType type) {
  const QuenchApi &api = *program->api;
  QuenchInstance *instance = program->calls->instance;
  auto check = [&](int status) {
    if (status != 0)
      llvm::report_bad_alloc_error(api.error(instance));
  };
  SmallVector<QuenchValue> arguments;
  for (auto [source, elements] : llvm::zip_equal(sources, data)) {
    auto vector = cast<ElementsAttr>(source);
    QuenchTensor tensor{const_cast<char *>(elements), dtypeOf(vector.getElementType()), 1};
    tensor.sizes[0] = vector.getNumElements();
    tensor.strides[0] = 1;
    check(api.make_tensor(instance, &tensor, nullptr, nullptr, &arguments.emplace_back()));
  }
  QuenchValue result;
  check(api.call(instance, method, arguments.data(), std::ssize(arguments), &result));
  for (QuenchValue argument : arguments)
    api.release(instance, argument);
  auto release = [program, result](void *, size_t, size_t) {
    program->api->release(program->calls->instance, result);
    program->api->release_memory(program->calls->instance);
  };
  return {{static_cast<const char *>(program->calls->tensor(result).data), nd::bytesOf(type)},
          static_cast<size_t>(runtime::elementBytes(dtypeOf(type.getElementType()))),
          release,
          /*dataIsMutable=*/false};
}

llvm::Error fold(const Frontier &frontier, AddLowering addLowering) {
  WeightsProgram program(frontier.results[0]->getLoc(), frontier.results);
  std::vector<WeightsProgram::Call> calls;
  int64_t count = 0;
  for (Operation *op : frontier.results) {
    calls.push_back(program.add(op));
    count += nd::typeOf(op->getResult(0)).getNumElements();
  }
  std::shared_ptr<LoadedProgram> loaded;
  if (llvm::Error error =
          load(*program.finish(), addLowering, count >= kWorthOptimizing).moveInto(loaded))
    return error;

  DenseMap<Operation *, ElementsAttr> folded;
  for (auto [op, planned] : llvm::zip_equal(frontier.results, calls)) {
    SmallVector<Attribute> sources;
    for (Operation *argument : planned.arguments) {
      auto saved = dyn_cast<nd::ConstantOp>(argument);
      sources.push_back(saved ? saved.getElements() : folded.at(argument));
    }
    nd::TensorType type = nd::typeOf(op->getResult(0));
    auto flat = RankedTensorType::get(type.getNumElements(), type.getElementType());
    folded[op] = nd::computedConstant(
        flat, "folded", sources,
        [=, method = planned.method](ArrayRef<const char *> data) {
          return call(loaded, method, sources, data, flat);
        },
        /*parameters=*/planned.method);
    if (!frontier.needed.contains(op))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Value vector = b.create<nd::ConstantOp>(
        b.getType<nd::TensorType>(flat.getShape(), flat.getElementType()), folded[op]);
    op->getResult(0).replaceAllUsesWith(viewRowMajor(b, vector, type));
  }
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
    if (frontier.results.empty())
      return;
    if (llvm::Error error = fold(frontier, addLowering))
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
