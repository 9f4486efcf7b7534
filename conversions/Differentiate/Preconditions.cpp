#include "conversions/Differentiate/Preconditions.h"

#include "dialects/autograd/IR/Autograd.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using quench::evaluation::Refusal;

namespace quench::autograd {

/// Whether the first variable counts the iterations, and the test only reads the variables.
static bool isCounted(scf::WhileOp loop) {
  if (loop.getInits().empty() || !loop.getInits()[0].getType().isInteger(64) ||
      !llvm::equal(loop.getConditionOp().getArgs(), loop.getBeforeArguments()))
    return false;
  auto isArithmetic = [](Operation &op) {
    return isa_and_present<arith::ArithDialect>(op.getDialect());
  };
  return llvm::all_of(loop.getBeforeBody()->without_terminator(), isArithmetic) &&
         matchPattern(loop.getYieldOp().getOperand(0),
                      m_Op<arith::AddIOp>(matchers::m_Val(loop.getAfterArguments()[0]), m_One()));
}

/// Gives null if there is none.
static const char *objectionTo(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op))
    return function.getBody().hasOneBlock() && llvm::none_of(function.getArguments(), nd::isTensor)
               ? nullptr
               : "it must have one block, and take its tensors in boxes";
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getInductionVar().getType().isInteger(64) ? nullptr : "it must count in i64";
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return isCounted(loop) ? nullptr
                           : "its first variable must count the iterations in i64, and its first "
                             "region must only test the variables";
  if (isa<nd::ConstantOp>(op)) {
    auto isPlainView = [](Operation *user) {
      return isa<nd::ViewOp>(user) && user->getNumOperands() == 1;
    };
    return llvm::all_of(op->getUsers(), isPlainView)
               ? nullptr
               : "it must be read only through views without run-time operands";
  }
  if (isa<scf::IfOp, scf::YieldOp, scf::ConditionOp, func::ReturnOp>(op))
    return nullptr;
  if (op->getNumRegions())
    return "the only control flow is scf.if, scf.for and scf.while";
  bool isKnown = isa_and_present<AutogradDialect, nd::NdDialect, rt::RtDialect, arith::ArithDialect,
                                 math::MathDialect>(op->getDialect());
  bool isLowered = isa<rt::AllocateOp, rt::AliasOp, rt::LoadOp, rt::StoreOp, rt::LaunchOp>(op);
  return isKnown && !isLowered ? nullptr : "it is no part of the nd stage";
}

std::optional<Refusal> findUnsupportedCode(func::FuncOp function) {
  std::optional<Refusal> found;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (const char *objection = objectionTo(op))
      found = {op->getLoc(),
               ("cannot differentiate " + op->getName().getStringRef() + ": " + objection).str()};
    return found ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found;
}

std::optional<Refusal> findUnknownRule(func::FuncOp function, evaluation::Library &library) {
  for (CustomOp op : opsIn<CustomOp>(function)) {
    func::FuncOp rule = library.gradientRule(op.getRule());
    if (!rule)
      return Refusal{op.getLoc(), ("the operator library has no rule " + op.getRule()).str()};
    // The gradients, the results and the inputs come first.
    if (bool takesVariant = rule.getNumArguments() > 3; takesVariant != op.getVariant().has_value())
      return Refusal{op.getLoc(), ("the rule " + op.getRule() +
                                   (takesVariant ? " needs a variant" : " takes no variant"))
                                      .str()};
  }
  return std::nullopt;
}

} // namespace quench::autograd
