// Python's `==` and `is` on values other than numbers and tensors.
#include "conversions/TsToNd/Values/Handles.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::evaluation {

static bool isNumber(Fact fact) { return fact->kind >= Kind::Bool && fact->kind <= Kind::Float; }

static bool holdsTensors(Evaluator &e, const Form &form, DenseSet<Site> &seen) {
  if (isContainer(form.kind) && !form.isVirtual)
    return seen.insert(form.site).second && holdsTensors(e, anyElement(e, form.site), seen);
  return form.kind == Kind::Tensor ||
         llvm::any_of(form.items, [&](const Form &item) { return holdsTensors(e, item, seen); });
}

static Fact allEqual(Evaluator &e, Facts a, Facts b) {
  Fact all = e.tuple(e.boolean(a.size() == b.size()));
  for (size_t i = 0; i < a.size() && !all->is(Kind::Never); ++i)
    all = e.branch(
        all->items[0], [&] { return e.tuple(equals(e, a[i], b[i])); },
        [&] { return e.tuple(e.boolean(false)); });
  return all->is(Kind::Never) ? all : all->items[0];
}

Fact equals(Evaluator &e, Fact a, Fact b) {
  if (isNumber(a) && isNumber(b))
    return compareNumbers(e, Comparison::Equal, a, b);
  if (DenseSet<Site> seen; holdsTensors(e, e.formOf(a), seen) || holdsTensors(e, e.formOf(b), seen))
    return e.refuse("comparing containers of tensors is not supported");
  if (isCompound(a->kind) && a->kind == b->kind)
    return allEqual(e, a->items, b->items);
  if (a->is(Kind::List) && b->is(Kind::List) && a->cell && b->cell)
    return allEqual(e, a->cell->items, b->cell->items);
  if (e.isConstant(a) && e.isConstant(b))
    return e.boolean(isSame(a, b));
  return e.service("equal", {a, b}, {Kind::Bool}, /*pure=*/true);
}

static Fact isNone(Evaluator &e, Fact fact) {
  if (llvm::any_of(fact->members, [](const Form &member) { return member.kind == Kind::None; }))
    return e.number(e.builder.create<rt::IsOp>(fact->value, QUENCH_NONE, 0));
  return e.boolean(fact->is(Kind::None));
}

enum class Origin { Argument, Operator, Other };

/// An argument's handle is the caller's tensor, and each operator's result is a tensor of its own.
static Origin originOf(Value tensor) {
  if (rt::isArgument(tensor))
    return Origin::Argument;
  Operation *op = tensor.getDefiningOp();
  bool isView =
      isa_and_present<nd::ViewOp>(op) && !op->getOperand(0).getDefiningOp<nd::ConstantOp>();
  return isView || nd::isNewTensor(op) || isa_and_present<nd::ReshapeOp>(op) ? Origin::Operator
                                                                             : Origin::Other;
}

/// The test stands at the start of the function, where every later branch can use it.
static Fact sameArgument(Evaluator &e, Value x, Value y) {
  Value boxes[] = {x.getDefiningOp()->getOperand(0), y.getDefiningOp()->getOperand(0)};
  ImplicitLocOpBuilder b =
      ImplicitLocOpBuilder::atBlockBegin(e.builder.getLoc(), boxes[0].getParentBlock());
  Value answer =
      b.create<rt::CallOp>(boxes[0].getType(), "identical", boxes, /*pure=*/true).getResult();
  return e.number(b.create<rt::UnboxOp>(b.getI1Type(), answer));
}

/// Follows both tensors back through the branches that joined them. Gives null if that is in vain.
static Fact sameTensor(Evaluator &e, Value x, Value y, bool isInsideBranch = false) {
  for (Value *tensor : {&x, &y})
    while (auto same = tensor->getDefiningOp<nd::CastOp>())
      *tensor = same.getSource();
  if (x == y)
    return e.boolean(true);
  for (Value joined : {x, y})
    if (auto branch = joined.getDefiningOp<scf::IfOp>()) {
      Operation *scope = branch.getCondition().getParentBlock()->getParentOp();
      if (isInsideBranch && !isa_and_present<func::FuncOp>(scope))
        return nullptr;
      auto on = [&](scf::YieldOp path) {
        auto before = [&](Value tensor) {
          return tensor.getDefiningOp() == branch
                     ? path.getOperand(cast<OpResult>(tensor).getResultNumber())
                     : tensor;
        };
        return sameTensor(e, before(x), before(y), /*isInsideBranch=*/true);
      };
      Fact first = on(branch.thenYield()), second = on(branch.elseYield());
      if (!first || !second)
        return nullptr;
      return e.number(e.builder.createOrFold<arith::SelectOp>(branch.getCondition(),
                                                              e.valueOf(first), e.valueOf(second)));
    }
  if (originOf(x) == Origin::Other || originOf(y) == Origin::Other)
    return nullptr;
  bool areArguments = originOf(x) == Origin::Argument && originOf(y) == Origin::Argument;
  return areArguments ? sameArgument(e, x, y) : e.boolean(false);
}

static Fact identical(Evaluator &e, Fact a, Fact b) {
  if (a->is(Kind::None) || b->is(Kind::None))
    return isNone(e, a->is(Kind::None) ? b : a);
  if (a != b && (a->isSole || b->isSole))
    return e.boolean(false);
  if (a == b && !isNumber(a))
    return e.boolean(true);
  return e.split(a, [&](Fact x) {
    return e.split(b, [&](Fact y) {
      if (x->kind != y->kind || x->detail != y->detail)
        return e.boolean(false);
      if (isNumber(x) || x->is(Kind::Device) || x->is(Kind::Module) || x->is(Kind::None))
        return equals(e, x, y);
      if (x->is(Kind::Tensor))
        if (Fact same = sameTensor(e, x->value, y->value); same || (same = sameHandle(e, x, y)))
          return same;
      if (!isContainer(x->kind))
        return e.refuse("`is` cannot tell whether these two tensors, strings or tuples are one");
      // Copies of a virtual container would have other addresses.
      e.decisions.makeDynamic(x->site);
      e.decisions.makeDynamic(y->site);
      return e.service("identical", {x, y}, {Kind::Bool}, /*pure=*/true);
    });
  });
}

static Fact negated(Evaluator &e, Fact fact) {
  return fact->is(Kind::Never) ? fact : e.negate(fact);
}

/// Overloads on tensors belong to the library.
static Fact equalValues(Evaluator &e, Facts args) {
  bool onTensors = isa<ts::TensorType>(e.current()->getResult(0).getType());
  return onTensors ? nullptr : equals(e, args[0], args[1]);
}

ArrayRef<Builtin> comparisonBuiltins() {
  constexpr Receiver A = Receiver::Anything;
  static const Builtin builtins[] = {
      {"aten::eq", A, equalValues},
      {"aten::ne", A,
       [](Evaluator &e, Facts args) {
         Fact equal = equalValues(e, args);
         return equal ? negated(e, equal) : nullptr;
       }},
      {"nd::equal", A, equalValues},
      {"nd::less_by_method", A,
       [](Evaluator &e, Facts args) { return e.callMethod(args[0], "__lt__", args); }},
      {"aten::__is__", A, [](Evaluator &e, Facts args) { return identical(e, args[0], args[1]); },
       0},
      {"aten::__isnot__", A,
       [](Evaluator &e, Facts args) { return negated(e, identical(e, args[0], args[1])); }, 0},
  };
  return builtins;
}

} // namespace quench::evaluation
