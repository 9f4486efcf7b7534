// Compares facts with declared types: for isinstance, for casts, and for each operand.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Values/Encoded.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::evaluation {

static ArrayRef<Type> membersOf(const Type &type) {
  auto choice = dyn_cast<ts::UnionType>(type);
  return choice ? choice.getMembers() : type;
}

/// Does not look inside containers.
bool Evaluator::hasKindOf(const Form &form, Type type) {
  if (hasEncoding(form, "generator") && !isa<ts::UnionType, ts::AnyType>(type))
    return type == ts::OpaqueType::get(type.getContext(), "Generator");
  Kind kind = isEncodedTensor(form) ? Kind::Tensor : form.kind;
  return TypeSwitch<Type, bool>(type)
      .Case([&](IntegerType t) { return kind == (t.getWidth() == 1 ? Kind::Bool : Kind::Int); })
      .Case([&](FloatType) { return kind == Kind::Float; })
      .Case([&](NoneType) { return kind == Kind::None; })
      .Case([&](ts::NumberType) {
        return (kind >= Kind::Bool && kind <= Kind::Float) || kind == Kind::Complex;
      })
      .Case([&](ComplexType) { return kind == Kind::Complex; })
      .Case([&](ts::TensorType) { return kind == Kind::Tensor; })
      .Case([&](ts::StrType) { return kind == Kind::Str; })
      .Case([&](ts::DeviceType) { return kind == Kind::Device; })
      .Case([&](ts::ListType) { return kind == Kind::List; })
      .Case([&](ts::DictType) { return kind == Kind::Dict; })
      .Case([&](TupleType t) { return kind == Kind::Tuple && form.items.size() == t.size(); })
      .Case([&](ts::ObjectType t) { return classOf(kind, form.detail) == model.classOf(t); })
      .Case([&](ts::UnionType t) {
        return llvm::any_of(t.getMembers(), [&](Type member) { return hasKindOf(form, member); });
      })
      .Case([&](ts::OpaqueType t) {
        return (t.getName() == "list" && kind == Kind::List) ||
               (t.getName() == "tuple" && kind == Kind::Tuple);
      })
      .Default([](Type) { return true; });
}

/// Containers do not carry their declared types, so these are told by what they hold. Gives nothing
/// where that does not settle it.
std::optional<bool> Evaluator::hasType(const Form &form, Type type) {
  if (!hasKindOf(form, type))
    return false;
  std::optional<bool> verdict = true;
  auto add = [&](ArrayRef<Form> forms, Type wanted) {
    size_t fitting = 0, others = 0, open = 0;
    for (const Form &item : forms)
      for (const Form &member : item.members())
        if (member.kind != Kind::Never) {
          std::optional<bool> fits = hasType(member, wanted);
          ++(!fits ? open : *fits ? fitting : others);
        }
    if (others && !fitting && !open)
      verdict = false;
    else if ((others || open || !fitting) && verdict == true)
      verdict = std::nullopt;
  };
  if (auto tuple = dyn_cast<TupleType>(type))
    for (auto [item, wanted] : llvm::zip(form.items, tuple.getTypes()))
      add(item, wanted);
  if (!isa<ts::ListType, ts::DictType>(type))
    return verdict;

  std::vector<Form> keys, elements;
  for (auto [index, item] : llvm::enumerate(form.items))
    (form.kind == Kind::Dict && index % 2 == 0 ? keys : elements).push_back(item);
  if (!form.isVirtual) {
    keys = {decisions.read(form.site).keys};
    elements = {anyElement(*this, form.site)};
  }
  if (auto dict = dyn_cast<ts::DictType>(type)) {
    add(keys, dict.getKey());
    add(elements, dict.getValue());
  } else {
    add(elements, cast<ts::ListType>(type).getElement());
  }
  return verdict;
}

/// False only if a use could meet a value of another type. Objects are told apart by their uses.
bool Evaluator::mayHaveType(const Form &form, Type type) {
  if (form.kind > Kind::Union || isa<ts::OpaqueType>(type))
    return true;
  if (form.kind == Kind::Union) {
    auto fits = [&](const Form &member) { return mayHaveType(member, type); };
    auto misleads = [&](const Form &member) { return hasKindOf(member, type) && !fits(member); };
    return llvm::any_of(form.items, fits) && llvm::none_of(form.items, misleads);
  }
  if (auto choice = dyn_cast<ts::UnionType>(type))
    return llvm::any_of(choice.getMembers(),
                        [&](Type member) { return mayHaveType(form, member); });
  if (isa<ts::ObjectType>(type))
    return form.kind == Kind::Module || form.kind == Kind::Object;
  if (!hasKindOf(form, type))
    return form.kind == Kind::Bool && type.isInteger(64); // As in `narrow`.

  SmallVector<Type> parts; // The items have these types in turn.
  if (auto tuple = dyn_cast<TupleType>(type))
    parts.assign(tuple.begin(), tuple.end());
  else if (auto list = dyn_cast<ts::ListType>(type))
    parts = {list.getElement()};
  else if (auto dict = dyn_cast<ts::DictType>(type))
    parts = {dict.getKey(), dict.getValue()};
  if (parts.empty())
    return true;
  if (!isContainer(form.kind) || form.isVirtual)
    return llvm::all_of(llvm::enumerate(form.items), [&](auto item) {
      return mayHaveType(item.value(), parts[item.index() % parts.size()]);
    });
  const Contents &contents = decisions.peek(form.site);
  auto isElement = [&](const Form &element) { return mayHaveType(element, parts.back()); };
  return mayHaveType(contents.keys, parts.front()) && isElement(contents.elements) &&
         llvm::all_of(llvm::make_second_range(contents.named), isElement);
}

/// Whether the operation computes with the operand, and does not just pass it on.
static bool isInspected(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<ts::YieldOp>(op))
    return isa<ts::LoopOp>(op->getParentOp()) && use.getOperandNumber() == 0;
  return isa<ts::OperatorCallOp, ts::IfOp, ts::UnpackOp, ts::RaiseOp>(op) ||
         (isa<ts::LoopOp>(op) && use.getOperandNumber() < 2);
}

Fact Evaluator::operandOf(OpOperand &use) {
  Fact fact = environment->at(use.get());
  Type declared = use.get().getType();
  if (checksTypes && !userCall && !mayHaveType(formOf(fact), declared)) {
    builder.setLoc(use.get().getLoc());
    return refuse("this value is declared as " + ts::spell(declared) + ", but has another type");
  }
  // Containers that meet share their element forms, so a union may have members that cannot occur.
  auto canOccur = [&](const Form &member) { return hasKindOf(member, declared); };
  return llvm::all_of(fact->members, canOccur) || !isInspected(use) ? fact : narrow(fact, declared);
}

Fact Evaluator::narrow(Fact fact, Type type) {
  // `item()` of a bool tensor is a Scalar, which the front end takes to be an int if it is no
  // float.
  if (fact->is(Kind::Bool) && hasKindOf({Kind::Int}, type))
    return fact;
  if (!fact->is(Kind::Union))
    return fact->is(Kind::Undefined) || hasKindOf(formOf(fact), type) ? fact : unreachable(*this);
  Form left{Kind::Union};
  llvm::copy_if(fact->members, std::back_inserter(left.items),
                [&](const Form &member) { return hasKindOf(member, type); });
  if (left.items.empty())
    return unreachable(*this);
  return unbox(fact->value, left.items.size() == 1 ? left.items[0] : left);
}

Fact Evaluator::isInstance(ts::IsInstanceOp op, Fact fact) {
  Type declared = op.getValue().getType();
  return split(fact, [&](Fact member) {
    Form form = formOf(member);
    // If just one of the declared types can be this value's, it is the value's.
    auto candidates = llvm::filter_to_vector(membersOf(declared),
                                             [&](Type type) { return hasKindOf(form, type); });
    bool isSettled = candidates.size() == 1 && isa<ts::ListType, ts::DictType>(candidates[0]);
    bool isOpen = false;
    for (Type tested : op.getTypes().getAsValueRange<TypeAttr>())
      for (Type type : membersOf(tested)) {
        std::optional<bool> verdict = isSettled && isa<ts::ListType, ts::DictType>(type)
                                          ? type == candidates[0]
                                          : hasType(form, type);
        if (verdict == true)
          return boolean(true);
        isOpen |= !verdict;
      }
    return isOpen ? refuse("isinstance cannot tell the element type of this container")
                  : boolean(false);
  });
}

} // namespace quench::evaluation
