// Calls the functions of the operator library, with arguments that each have one kind, dtype and
// rank.
#include "conversions/TsToNd/Values/Encoded.h"
#include "conversions/TsToNd/Values/Handles.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::evaluation {

Fact Evaluator::splitAll(Facts facts, size_t count, function_ref<Fact(Facts)> use) {
  for (auto [index, fact] : llvm::enumerate(facts.take_front(count))) {
    if (fact->is(Kind::Undefined))
      return unreachable(*this);
    if (!fact->is(Kind::Union))
      continue;
    SmallVector<Fact> chosen(facts);
    return split(fact, [&](Fact member) {
      chosen[index] = member;
      return splitAll(chosen, count, use);
    });
  }
  return use(facts);
}

static bool isListOfTensors(Type declared) {
  auto list = dyn_cast<ts::ListType>(declared);
  auto optional = list ? dyn_cast<ts::UnionType>(list.getElement()) : nullptr;
  return list && isa<ts::TensorType>(optional ? optional.getMembers()[0] : list.getElement());
}

/// Whether this is a virtual list with unions among its items, in few combinations.
static bool isWorthSplitting(Fact list) {
  constexpr double kMaxCombinations = 32;
  if (!list->cell)
    return false;
  double combinations = 1;
  for (Fact item : list->cell->items)
    combinations *= static_cast<double>(std::max<size_t>(item->members.size(), 1));
  return combinations > 1 && combinations <= kMaxCombinations;
}

/// Each such value has just one fact.
static bool isPlainConstant(Fact fact) {
  return fact->is(Kind::Int) ? fact->integer.constant().has_value()
                             : fact->is(Kind::Bool) && !fact->value;
}

// Most of the library's work is on dtypes and dimensions, with the same few again and again.
Fact Evaluator::callOnConstants(func::FuncOp function, Facts arguments) {
  if (!userCall || arguments.empty() || arguments.size() > 3 ||
      !llvm::all_of(arguments, isPlainConstant) ||
      !llvm::all_of(function.getArgumentTypes(), llvm::IsaPred<IntegerType>))
    return nullptr;
  std::tuple key{function.getOperation(), arguments.front(), arguments[arguments.size() / 2],
                 arguments.back()};
  if (Fact known = constantResults.lookup(key))
    return known;
  auto last = [&] { return builder.getBlock()->empty() ? nullptr : &builder.getBlock()->back(); };
  Operation *before = last();
  Fact result = call(function, arguments, /*isLibrary=*/true);
  if (isPlainConstant(result) && last() == before)
    constantResults[key] = result;
  return result;
}

Fact Evaluator::callLibrary(func::FuncOp function, Facts arguments) {
  if (Fact result = callOnConstants(function, arguments))
    return result;
  return splitAll(arguments, arguments.size(), [&](Facts members) {
    SmallVector<Fact> bound(members);
    // An operator only reads a list of tensors, so it may as well get a copy.
    for (size_t index = 0; index < bound.size() && !userCall && !isUsers(function); ++index) {
      if (!isListOfTensors(function.getArgumentTypes()[index]))
        continue;
      if (bound[index] = withItemsUpToDate(*this, bound[index]); isWorthSplitting(bound[index]))
        return splitAll(bound[index]->cell->items, Builtin::kAll, [&](Facts items) {
          bound[index] = list(items);
          return callLibrary(function, bound);
        });
    }
    for (auto [argument, declared] : llvm::zip(bound, function.getArgumentTypes())) {
      auto optional = dyn_cast<ts::UnionType>(declared);
      Type type = optional ? optional.getMembers()[0] : declared;
      if (isa<ts::TensorType>(type) && argument->kind >= Kind::Bool &&
          argument->kind <= Kind::Float) {
        Value number = valueOf(argument);
        auto scalar = shaped(dtypeOf(number.getType()), {}).first;
        Node wrapped = *tensor(builder.create<nd::FillOp>(scalar, number, ValueRange()), {});
        wrapped.wrapsNumber = true;
        wrapped.filledWith = argument;
        argument = make(std::move(wrapped));
      } else if (isa<ts::TensorType>(type) && argument->is(Kind::Complex)) {
        Node wrapped = *callImplicit("complex_fill", {list({}), argument, integer(QUENCH_C128)});
        wrapped.wrapsNumber = true;
        argument = make(std::move(wrapped));
      }
    }
    // An operator that stays whole for an exit has no derivative.
    if ((recorder.isOn || !hasRuntime) && function != replaced)
      if (func::FuncOp other = library.variantOf(
              function, recorder.isOn ? StringRef(ts::kAutogradVariant) : model.exit())) {
        llvm::SaveAndRestore inside(replaced, function);
        return call(other, bound, /*isLibrary=*/true);
      }
    return call(function, bound, /*isLibrary=*/!isUsers(function));
  });
}

Fact Evaluator::callImplicit(ts::Implicit function, Facts arguments) {
  return callLibrary(library.implicit(function), arguments);
}

Fact Evaluator::callRule(func::FuncOp rule, Facts arguments) {
  llvm::SaveAndRestore at(operation, rule.getOperation());
  llvm::SaveAndRestore inside(context, decisions.child(context, rule, ++ruleCalls));
  integers.enter(); // What is learned or computed here need not hold at the next place.
  Fact result = callLibrary(rule, arguments);
  integers.leave();
  return result;
}

/// Runs the library's code for each combination of the arguments' members and requested values.
Fact Evaluator::callDefinition(ts::OperatorCallOp op, Facts arguments,
                               function_ref<Fact(Facts)> run) {
  if (!userCall && requestsClone())
    return never();
  clones.operators += !userCall;
  llvm::SaveAndRestore inOperator(operatorCall, op);
  return splitAll(arguments, arguments.size(), [&](Facts members) {
    if (userCall)
      return run(members);
    ++clones.copies;
    llvm::SaveAndRestore site(userSite, here());
    std::vector<Specialization> wanted = decisions.specializations(userSite);
    int64_t count = 1;
    for (auto &[part, values] : wanted)
      count *= values.high - values.low + 1;
    auto copies = [&] { return inCopies(count, [&] { return specialize(members, wanted, run); }); };
    Fact result =
        ts::isPyTorchs(op.getCallee()) ? callWithGenerator(*this, members, copies) : copies();
    return noteSavedTensors(*this, op, members, result);
  });
}

} // namespace quench::evaluation
