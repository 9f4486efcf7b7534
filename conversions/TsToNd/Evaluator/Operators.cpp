// Finds what a called operator is: a function of `--ops`, one of the library, or a builtin.
#include "conversions/TsToNd/Evaluator/DefinitionCall.h"
#include "conversions/TsToNd/Evaluator/MissingOperators.h"
#include "conversions/TsToNd/Values/Handles.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::evaluation {

static bool isNumber(Type type) {
  if (auto choice = dyn_cast<ts::UnionType>(type))
    return llvm::all_of(choice.getMembers(), isNumber);
  return type.isIntOrFloat() || isa<ts::NumberType, ComplexType>(type);
}

static Receiver receiverOf(ts::OperatorCallOp op) {
  if (llvm::all_of(op.getOperandTypes(), isNumber) &&
      llvm::none_of(op.getResultTypes(), llvm::IsaPred<ts::TensorType>))
    return Receiver::Numbers;
  Type first = op.getNumOperands() ? op.getOperandTypes()[0] : Type();
  return isa_and_present<ts::StrType>(first)    ? Receiver::Str
         : isa_and_present<ts::ListType>(first) ? Receiver::List
         : isa_and_present<ts::DictType>(first) ? Receiver::Dict
                                                : Receiver::Anything;
}

/// Whether the model's own code calls an operator on numbers, of which one has no declared type.
static bool takesScalar(ts::OperatorCallOp op) {
  if (llvm::none_of(op.getOperandTypes(), llvm::IsaPred<ts::NumberType>) ||
      receiverOf(op) != Receiver::Numbers || op.getNumResults() != 1)
    return false;
  // Others, such as `is` and `hash`, take any value.
  auto [name, overload] = op.getCallee().split('.');
  return isNumber(op.getResult(0).getType()) && ts::isPyTorchs(name) && !name.contains("::_") &&
         (overload.empty() || overload.starts_with("Scalar")) &&
         !isUsers(op->getParentOfType<func::FuncOp>());
}

static const Builtin *findBuiltin(ts::OperatorCallOp op) {
  static const auto byName = [] {
    llvm::StringMap<SmallVector<const Builtin *>> table;
    for (ArrayRef<Builtin> family :
         {numberBuiltins(), stringBuiltins(), sequenceBuiltins(), dictionaryBuiltins(),
          comparisonBuiltins(), primitiveBuiltins(), handleBuiltins(), gradientBuiltins(),
          wholeOperatorBuiltins()})
      for (const Builtin &builtin : family)
        table[builtin.name].push_back(&builtin);
    return table;
  }();
  auto found = byName.find(op.getCallee().split('.').first);
  if (found != byName.end())
    for (const Builtin *builtin : found->second)
      if (builtin->receiver == Receiver::Anything || builtin->receiver == receiverOf(op))
        return builtin;
  return nullptr;
}

/// The primitives check nothing, so a model's own code cannot call them.
static const Builtin *findModelsBuiltin(ts::OperatorCallOp op) {
  bool isHidden = op.getCallee().starts_with("nd::") && !op.getImplied() &&
                  !isUsers(op->getParentOfType<func::FuncOp>());
  return isHidden ? nullptr : findBuiltin(op);
}

bool hasDefinition(Library &library, ts::OperatorCallOp op) {
  return library.definitionOf(op.getCallee()).symbol || findModelsBuiltin(op);
}

Fact unreachable(Evaluator &evaluator) {
  return evaluator.raise("", evaluator.text("a value does not have the type that its use needs"));
}

/// The model's calls go to `--ops` first. Those files' own calls go there last, so that a function
/// can build on the operator that it replaces, and the library's never do.
ts::Definition Evaluator::definitionOf(ts::OperatorCallOp op) {
  ts::Definition ours = library.definitionOf(op.getCallee());
  ts::Definition theirs = userCall ? ts::Definition() : model.definitionOf(op.getCallee());
  if (!theirs.symbol)
    return ours;
  auto caller = op->getParentOfType<func::FuncOp>();
  bool wraps = caller.getName() == theirs.symbol.getValue();
  return wraps || (isUsers(caller) && hasDefinition(library, op)) ? ours : theirs;
}

static bool holdsComplex(const Form &form) {
  return form.kind == Kind::Complex || llvm::any_of(form.items, holdsComplex);
}

/// What a call gives once it has been refused, or one that led to its arguments has.
static Fact unknownResult(Evaluator &e, Facts arguments) {
  for (Fact argument : arguments)
    if (argument->cell)
      argument->cell->spoiled = true;
  return e.make({Kind::Unknown});
}

Fact Evaluator::callBuiltin(ts::OperatorCallOp op, const Builtin &builtin, Facts arguments) {
  StringRef name = op.getCallee();
  if (builtin.receiver == Receiver::Numbers &&
      llvm::any_of(arguments, [&](Fact argument) { return holdsComplex(formOf(argument)); })) {
    refuse(name + " does not support complex numbers");
    return unknownResult(*this, arguments);
  }
  // An error of the runtime's own would not leave the enclosing `with` statements.
  bool checksItem = !userCall && !contextManagers.empty() && arguments.size() > 1 &&
                    (builtin.receiver == Receiver::List || builtin.receiver == Receiver::Dict);
  return splitAll(arguments, builtin.splitArguments, [&](Facts members) {
    if (checksItem &&
        callImplicit("check_item", {text(builtin.name), members[0], members[1]})->is(Kind::Never))
      return never();
    Fact result = builtin.evaluate(*this, members);
    if (!result) {
      refuse("no definition of operator " + name);
      return unknownResult(*this, arguments);
    }
    bool isNewlyAllocated = result->isSole && result->site == Decisions::kRoot &&
                            !llvm::is_contained(members, result) && name.starts_with("nd::");
    return isNewlyAllocated ? withSite(*this, result, here()) : result;
  });
}

Fact Evaluator::callOperator(ts::OperatorCallOp op, Facts arguments) {
  SmallVector<Fact> latest;
  if (userCall) {
    if (Fact result = shortcut(*this, op.getCallee(), arguments))
      return result;
  } else {
    if (recorder.isOn)
      recorder.enter(op);
    if (changes > 0)
      arguments = latest =
          llvm::map_to_vector(arguments, [&](Fact x) { return upToDate(*this, x); });
    if (op != scalarCall && takesScalar(op))
      return splitAll(arguments, arguments.size(), [&](Facts members) {
        llvm::SaveAndRestore inside(scalarCall, op);
        return callOnScalars(*this, op, members,
                             [&](Facts same) { return callOperator(op, same); });
      });
  }

  ts::Definition definition = definitionOf(op);
  const Builtin *builtin = definition.symbol ? nullptr
                           : userCall        ? findBuiltin(op)
                                             : findModelsBuiltin(op);
  if (!definition.symbol && !builtin) {
    // The library's calls never go to `--ops`, but the user's call that led here would.
    auto outer = userCall ? dyn_cast<ts::OperatorCallOp>(userCall) : op;
    bool canDefine = outer && !model.definitionOf(outer.getCallee()).symbol;
    refuse("no definition of operator " + op.getCallee(), canDefine ? adviceOnDefining(outer) : "");
    return unknownResult(*this, arguments);
  }
  if (llvm::any_of(arguments, [](Fact argument) { return argument->isUnknown(); }))
    return unknownResult(*this, arguments);
  return builtin ? callBuiltin(op, *builtin, arguments)
                 : DefinitionCall(*this, op, definition).run(arguments);
}

} // namespace quench::evaluation
