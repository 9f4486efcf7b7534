// Finds and runs the definition of a called operator.
#include "conversions/TsToNd/Builtins.h"
#include "conversions/TsToNd/Quantized.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::evaluation {

static bool isNumber(Type type) {
  if (auto choice = dyn_cast<ts::UnionType>(type))
    return llvm::all_of(choice.getMembers(), isNumber);
  return type.isIntOrFloat() || isa<ts::NumberType, ComplexType>(type);
}

static bool isUsers(func::FuncOp function) {
  return function.getName().starts_with(ts::kUsersPrefix);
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

static const Builtin *findBuiltin(ts::OperatorCallOp op) {
  static const auto byName = [] {
    llvm::StringMap<SmallVector<const Builtin *>> table;
    for (ArrayRef<Builtin> family :
         {numberBuiltins(), stringBuiltins(), sequenceBuiltins(), dictionaryBuiltins(),
          comparisonBuiltins(), primitiveBuiltins(), gradientBuiltins()})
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

bool hasDefinition(Library &library, ts::OperatorCallOp op) {
  return library.definitionOf(op.getCallee()).symbol || findBuiltin(op);
}

Fact unreachable(Evaluator &evaluator) {
  return evaluator.raise("", evaluator.text("a value does not have the type that its use needs"));
}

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

/// Whether this is a virtual list of tensors with unions among them, in few combinations.
static bool isWorthSplitting(Fact argument, Type declared) {
  constexpr double kMostCombinations = 32;
  auto list = dyn_cast<ts::ListType>(declared);
  if (!list || !argument->cell)
    return false;
  auto optional = dyn_cast<ts::UnionType>(list.getElement());
  double combinations = 1;
  for (Fact item : argument->cell->items)
    combinations *= static_cast<double>(std::max<size_t>(item->members.size(), 1));
  return isa<ts::TensorType>(optional ? optional.getMembers()[0] : list.getElement()) &&
         combinations > 1 && combinations <= kMostCombinations;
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
    for (size_t index = 0; index < bound.size() && !userCall && !isUsers(function); ++index)
      if (isWorthSplitting(bound[index], function.getArgumentTypes()[index]))
        return splitAll(bound[index]->cell->items, Builtin::kAll, [&](Facts items) {
          bound[index] = list(items);
          return callLibrary(function, bound);
        });
    for (auto [argument, declared] : llvm::zip(bound, function.getArgumentTypes())) {
      auto optional = dyn_cast<ts::UnionType>(declared);
      Type type = optional ? optional.getMembers()[0] : declared;
      if (isa<ts::TensorType>(type) && argument->kind >= Kind::Bool &&
          argument->kind <= Kind::Float) {
        Value number = valueOf(argument);
        auto scalar = shaped(dtypeOf(number.getType()), {}).first;
        Node wrapped = *tensor(builder.create<nd::FillOp>(scalar, number, ValueRange()), {});
        wrapped.wrapsNumber = true;
        argument = make(std::move(wrapped));
      } else if (isa<ts::TensorType>(type) && argument->is(Kind::Complex)) {
        Node wrapped = *callImplicit("complex_fill", {list({}), argument, integer(QUENCH_C128)});
        wrapped.wrapsNumber = true;
        argument = make(std::move(wrapped));
      }
    }
    if (recorder.isOn && function != replaced)
      if (func::FuncOp other =
              library.function(("implicit_differentiable_" + function.getName()).str())) {
        llvm::SaveAndRestore inside(replaced, function);
        return call(other, bound, /*isLibrary=*/true);
      }
    return call(function, bound, /*isLibrary=*/!isUsers(function));
  });
}

Fact Evaluator::callImplicit(StringRef name, Facts arguments) {
  return callLibrary(library.function(("implicit_" + name).str()), arguments);
}

Fact Evaluator::callRule(StringRef name, Facts arguments) {
  func::FuncOp rule = library.function(("implicit_" + name).str());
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
  llvm::SaveAndRestore inOperator(operatorCall, op);
  return splitAll(arguments, arguments.size(), [&](Facts members) {
    if (userCall)
      return run(members);
    llvm::SaveAndRestore site(userSite, here());
    std::vector<Specialization> wanted = decisions.specializations(userSite);
    int64_t count = 1;
    for (auto &[part, values] : wanted)
      count *= values.high - values.low + 1;
    return inCopies(count, [&] { return specialize(members, wanted, run); });
  });
}

Fact Evaluator::reshapeInPlace(ts::OperatorCallOp op, func::FuncOp view, Facts arguments) {
  if (!canRebind(arguments[0]))
    return refuse(op.getCallee() + " cannot change a tensor that is an argument, an attribute, in "
                                   "a run-time container, or carried by a loop or a branch",
                  "assign the result of the operator without the underscore");
  Fact result =
      callDefinition(op, arguments, [&](Facts members) { return callLibrary(view, members); });
  if (result->is(Kind::Never) || result->isUnknown())
    return result;
  rebind(arguments[0], result);
  return arguments[0];
}

Fact Evaluator::writeOut(ts::OperatorCallOp op, func::FuncOp function, ArrayRef<int64_t> sources,
                         Facts arguments) {
  return callDefinition(op, arguments, [&](Facts members) {
    Facts outs = members.take_back(op.getNumResults());
    Fact result = callLibrary(function, llvm::map_to_vector(sources, [&](int64_t source) {
                                return source >= 0              ? members[source]
                                       : source == ts::kLeftOut ? none()
                                                                : integer(outs[0]->dtype());
                              }));
    if (result->is(Kind::Never) || result->isUnknown())
      return result;
    for (auto [out, value] :
         llvm::zip(outs, outs.size() == 1 ? Facts(result) : Facts(result->items))) {
      bool canResize = canRebind(out);
      Fact written = callImplicit(canResize ? "resize_out" : "write_out", {out, value});
      if (written->is(Kind::Never))
        return written;
      if (canResize && written != out)
        rebind(out, written);
    }
    return outs.size() == 1 ? outs[0] : tuple(outs);
  });
}

/// The model's calls go to `--ops` first. Those files' own calls go there last, so that a function
/// can build on the operator that it replaces, and the library's never do.
ts::Definition Evaluator::definitionOf(ts::OperatorCallOp op) {
  ts::Definition ours = library.definitionOf(op.getCallee());
  ts::Definition theirs = userCall ? ts::Definition() : model.definitionOf(op.getCallee());
  if (!theirs.symbol ||
      (isUsers(op->getParentOfType<func::FuncOp>()) && hasDefinition(library, op)))
    return ours;
  return theirs;
}

static bool holdsComplex(const Form &form) {
  return form.kind == Kind::Complex || llvm::any_of(form.items, holdsComplex);
}

/// What the library's definitions of its commonest questions would give, without running them.
static Fact knownProperty(Evaluator &e, StringRef name, Facts arguments) {
  if (arguments.empty() || !arguments[0]->is(Kind::Tensor))
    return nullptr;
  int64_t rank = std::ssize(arguments[0]->sizes);
  if (name == "aten::dim")
    return e.integer(rank);
  if (name == "prim::dtype")
    return e.integer(arguments[0]->dtype());
  if (name == "aten::size.int" && arguments[1]->is(Kind::Int))
    if (std::optional<int64_t> d = arguments[1]->integer.constant(); d && *d >= -rank && *d < rank)
      return e.integer(e.integers.simplify(arguments[0]->sizes[*d < 0 ? *d + rank : *d]));
  return nullptr;
}

Fact Evaluator::callOperator(ts::OperatorCallOp op, Facts given) {
  StringRef name = op.getCallee();
  if (Fact property = userCall ? knownProperty(*this, name, given) : nullptr)
    return property;
  if (recorder.isOn && !userCall)
    recorder.enter(op);
  // Containers that meet share their element forms, so a union may have members that cannot occur.
  SmallVector<Fact> arguments(given);
  for (auto [argument, declared] : llvm::zip(arguments, op.getOperandTypes()))
    if (!llvm::all_of(argument->members,
                      [&](const Form &member) { return hasKindOf(member, declared); }))
      if (argument = narrow(argument, declared); argument->is(Kind::Never))
        return argument;

  auto [form, symbol, sources] = definitionOf(op);
  func::FuncOp definition;
  if (symbol)
    definition = symbol.getValue().starts_with(ts::kUsersPrefix)
                     ? model.lookUp<func::FuncOp>(symbol.getValue())
                     : library.function(symbol.getValue());
  const Builtin *builtin = definition ? nullptr : findBuiltin(op);

  auto unknown = [&] {
    for (Fact argument : arguments)
      if (argument->cell)
        argument->cell->spoiled = true;
    return make({Kind::Unknown});
  };
  auto unsupported = [&] {
    refuse("no definition of operator " + name,
           "define it in TorchScript and pass the file with --ops");
    return unknown();
  };
  if (!definition && !builtin)
    return unsupported();
  if (llvm::any_of(arguments, [](Fact argument) { return argument->isUnknown(); }))
    return unknown();

  if (builtin && builtin->receiver == Receiver::Numbers &&
      llvm::any_of(arguments, [&](Fact argument) { return holdsComplex(formOf(argument)); })) {
    refuse(name + " does not support complex numbers");
    return unknown();
  }

  if (definition && !isUsers(definition) && !name.starts_with("quantized::") &&
      needsPlainTensors(*this, definition, arguments)) {
    if (form == ts::Definition::Out || form == ts::Definition::InPlaceView)
      return refuse(name + " is not supported on quantised tensors");
    return splitAll(arguments, arguments.size(), [&](Facts members) {
      auto call = [&](Facts plain) { return callOperator(op, plain); };
      return needsPlainTensors(*this, definition, members)
                 ? callOnPlainTensors(*this, name, members, call)
                 : call(members);
    });
  }

  if (builtin)
    return splitAll(arguments, builtin->splitArguments, [&](Facts members) {
      Fact result = builtin->evaluate(*this, members);
      return result ? result : unsupported();
    });
  if (form == ts::Definition::Plain) {
    auto run = [&](Facts bound) {
      return callDefinition(op, bound,
                            [&](Facts members) { return callLibrary(definition, members); });
    };
    bool hasSchema = ts::isPyTorchs(name) && arguments.size() == definition.getNumArguments();
    return hasSchema ? run(arguments) : callWithoutSchema(*this, op, definition, arguments, run);
  }
  if (form == ts::Definition::InPlaceView)
    return reshapeInPlace(op, definition, arguments);
  if (form == ts::Definition::Out)
    return writeOut(op, definition, sources, arguments);
  Fact outcome = callDefinition(op, arguments, [&](Facts members) {
    Fact result = callLibrary(definition, members);
    if (result->is(Kind::Never) || result->isUnknown())
      return result;
    return callImplicit("assign", {members[0], result});
  });
  return outcome->is(Kind::Never) ? outcome : arguments[0];
}

} // namespace quench::evaluation
