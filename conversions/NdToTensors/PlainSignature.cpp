#include "conversions/NdToTensors/PlainSignature.h"

#include "dialects/rt/IR/Rt.h"
#include "lib/Support/InputType.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace quench::lowering {

/// The value that was boxed, or the call that made the object, through any boxing between.
static Value unboxed(Value value) {
  while (isa_and_present<rt::BoxOp, rt::UnboxOp>(value.getDefiningOp()) &&
         value.getDefiningOp()->getNumOperands())
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static Type plainType(MLIRContext *context, const InputType &type) {
  if (type.kind == InputType::Tensor) {
    auto shape = llvm::map_to_vector(type.sizes, [](const InputType::Size &size) {
      return size.fixed.value_or(ShapedType::kDynamic);
    });
    return nd::TensorType::get(context, shape, elementType(context, type.dtype));
  }
  constexpr DType numbers[] = {QUENCH_B8, QUENCH_I64, QUENCH_F64};
  bool isNumber = type.kind >= InputType::Bool && type.kind <= InputType::Float;
  return isNumber ? elementType(context, numbers[type.kind - InputType::Bool]) : nullptr;
}

/// Adds an argument for each leaf of the type, and redirects the uses of `boxes` to them.
static LogicalResult addArguments(Block &entry, const InputType &type, ArrayRef<Value> boxes) {
  Operation *function = entry.getParentOp();
  SmallVector<Operation *> users;
  for (Value box : boxes)
    llvm::append_range(users, box.getUsers());
  for (Operation *user : users)
    if (isa<rt::IsOp>(user)) // Whether the argument was left out.
      user->replaceAllUsesWith(OpBuilder(user).create<arith::ConstantIntOp>(user->getLoc(), 0, 1));

  if (type.kind == InputType::Tuple) {
    for (auto [index, item] : llvm::enumerate(type.items)) {
      SmallVector<Value> items;
      for (Operation *user : users)
        if (isa<rt::CallOp>(user) &&
            isConstantIntValue(unboxed(user->getOperands().back()), static_cast<int64_t>(index)))
          items.push_back(user->getResult(0));
      if (failed(addArguments(entry, item, items)))
        return failure();
    }
  } else if (Type plain = plainType(function->getContext(), type)) {
    Value argument = entry.addArgument(plain, function->getLoc());
    for (Operation *user : users)
      if (isa<rt::UnboxOp>(user))
        user->getResult(0).replaceAllUsesWith(argument);
  } else if (type.kind != InputType::None) {
    return function->emitError() << "plain linalg cannot take an argument of type " << type.spell();
  }
  return success();
}

static void addResults(Value box, SmallVectorImpl<Value> &results) {
  Value value = unboxed(box);
  if (auto call = value.getDefiningOp<rt::CallOp>(); call && call.getService() == "new_tuple")
    llvm::for_each(call.getArguments(), [&](Value item) { addResults(item, results); });
  else if (!value.getDefiningOp<rt::BoxOp>())
    results.push_back(value);
}

/// The message, with "{}" for each part that only the run can know.
static std::string messageOf(Value string) {
  Value origin = unboxed(string);
  if (auto constant = origin.getDefiningOp<rt::StringOp>())
    return constant.getText().str();
  auto call = origin.getDefiningOp<rt::CallOp>();
  if (!call || call.getService() != "format")
    return "{}";
  std::string pattern = messageOf(call.getArguments()[0]), message;
  StringRef rest = pattern;
  for (Value part : call.getArguments().drop_front()) {
    message += rest.split("{}").first.str() + (rest.contains("{}") ? messageOf(part) : "");
    rest = rest.split("{}").second;
  }
  return message + rest.str();
}

/// Plain tensors are values, so no two arguments are one.
static void assumeDistinctArguments(func::FuncOp function) {
  bool found = false;
  function.walk([&](rt::UnboxOp place) {
    auto call = place.getBox().getDefiningOp<rt::CallOp>();
    if (!call || call.getService() != "find_tensor")
      return;
    place->replaceAllUsesWith(
        OpBuilder(place).create<arith::ConstantIntOp>(place.getLoc(), -1, 64));
    found = true;
  });
  RewritePatternSet patterns(function.getContext());
  scf::IfOp::getCanonicalizationPatterns(patterns, function.getContext());
  if (found)
    (void)applyPatternsGreedily(function, std::move(patterns));
}

static LogicalResult makePlain(func::FuncOp function, rt::MethodAttr method) {
  assumeDistinctArguments(function);
  Block &entry = function.front();
  unsigned boxes = entry.getNumArguments();
  for (auto [index, parameter] : llvm::enumerate(method.getParameters())) {
    auto type = InputType::parse(parameter.getSpelling());
    if (failed(
            addArguments(entry, llvm::cantFail(std::move(type)), Value(entry.getArgument(index)))))
      return failure();
  }
  SmallVector<Value> results;
  addResults(entry.getTerminator()->getOperand(0), results);
  entry.getTerminator()->setOperands(results);

  function.walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (auto raise = dyn_cast<rt::RaiseOp>(op)) {
      b.create<cf::AssertOp>(b.create<arith::ConstantIntOp>(0, 1), messageOf(raise.getMessage()));
      op->erase();
    } else if (auto call = dyn_cast<rt::CallOp>(op); call && call.getService() == "format") {
      call.setPure(true);
    }
  });
  IRRewriter rewriter(function.getContext());
  (void)runRegionDCE(rewriter, function.getBody());
  for (BlockArgument box : entry.getArguments().take_front(boxes))
    if (!box.use_empty())
      return box.user_begin()->emitError("plain linalg cannot pass an argument on as it is");
  entry.eraseArguments(0, boxes);
  function.setName(method.getName());
  return success();
}

LogicalResult makeSignaturesPlain(ModuleOp module) {
  SmallVector<rt::MethodAttr> methods = rt::methodsOf(module);
  if (methods.empty())
    return success();
  module.lookupSymbol(rt::kInitializer)->erase();
  module->setAttrs(DictionaryAttr::get(module.getContext()));
  for (rt::MethodAttr method : methods)
    if (failed(makePlain(module.lookupSymbol<func::FuncOp>(method.getFunction()), method)))
      return failure();
  return success();
}

} // namespace quench::lowering
