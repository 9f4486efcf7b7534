// Finds and runs the definition of a called operator.
#include "conversions/TsToNd/Evaluator/MissingOperators.h"
#include "conversions/TsToNd/Values/Encoded.h"
#include "conversions/TsToNd/Values/Handles.h"
#include "dialects/ts/UsersFunctions.h"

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
          comparisonBuiltins(), primitiveBuiltins(), handleBuiltins(), gradientBuiltins()})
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
  bool isHidden = op.getCallee().starts_with("nd::") && !op->hasAttr(ts::kImpliedAttribute) &&
                  !isUsers(op->getParentOfType<func::FuncOp>());
  return isHidden ? nullptr : findBuiltin(op);
}

bool hasDefinition(Library &library, ts::OperatorCallOp op) {
  return library.definitionOf(op.getCallee()).symbol || findModelsBuiltin(op);
}

Fact unreachable(Evaluator &evaluator) {
  return evaluator.raise("", evaluator.text("a value does not have the type that its use needs"));
}

static int64_t highestRank(const Form &form) {
  int64_t rank = 0;
  for (const Form &member : form.members())
    rank = std::max<int64_t>(rank, std::ssize(member.sizes));
  return rank;
}

Fact Evaluator::reshapeInPlace(ts::OperatorCallOp op, func::FuncOp view, Facts arguments) {
  // A shared tensor's ranks must not grow with each evaluation, so the operator adds a dimension
  // only to those that it has met at first, and to one more.
  int64_t maxRank = decisions.firstRank(here(), highestRank(formOf(arguments[0]))) + 2;
  auto run = [&](Facts members) { return callLibrary(view, members); };
  auto change = [&](Fact tensor, Fact result) {
    if (result->is(Kind::Never) || result->isUnknown())
      return result;
    bool fits = canRebind(tensor) ||
                highestRank(formOf(result)) <= std::max(maxRank, highestRank(formOf(tensor)));
    return require(boolean(fits), "",
                   "a tensor has gained more dimensions in place than the model was compiled for")
               ? changeInPlace(*this, tensor, result)
               : never();
  };
  if (!arguments[0]->is(Kind::Union))
    return change(arguments[0], callDefinition(op, arguments, run));
  if (!canRebind(arguments[0]))
    return callDefinition(op, arguments,
                          [&](Facts members) { return change(members[0], run(members)); });
  Fact result = callDefinition(op, arguments, run);
  arguments[0]->isSole = true; // Its members have served only this operator.
  return change(arguments[0], result);
}

Fact Evaluator::writeOut(ts::OperatorCallOp op, func::FuncOp function, ArrayRef<int64_t> sources,
                         Facts arguments) {
  return callDefinition(op, arguments, [&](Facts members) {
    Facts outs = members.take_back(op.getNumResults());
    int64_t draws = decisions.seededDraws();
    Fact result = callLibrary(function, llvm::map_to_vector(sources, [&](int64_t source) {
                                return source >= 0              ? members[source]
                                       : source == ts::kLeftOut ? none()
                                                                : integer(outs[0]->dtype());
                              }));
    if (result->is(Kind::Never) || result->isUnknown())
      return result;
    auto inputs = llvm::filter_to_vector(members.drop_back(outs.size()),
                                         [](Fact member) { return member->is(Kind::Tensor); });
    SmallVector<Fact> written;
    for (auto [out, value] :
         llvm::zip(outs, outs.size() == 1 ? Facts(result) : Facts(result->items))) {
      if (decisions.seededDraws() > draws &&
          callImplicit("check_drawn_out", {out})->is(Kind::Never))
        return never();
      written.push_back(callImplicit("write_out", {upToDate(*this, out), list(inputs), value}));
      if (written.back()->is(Kind::Never))
        return never();
    }
    return written.size() == 1 ? written[0] : tuple(written);
  });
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

/// What a map's input is a broadcast or another view of, if it is not one of the operands itself.
static Value sourceOf(Value input, Facts operands) {
  auto view = input.getDefiningOp<nd::ViewOp>();
  bool isOperand = llvm::any_of(operands, [&](Fact operand) { return operand->value == input; });
  return view && !isOperand ? view.getSource() : input;
}

/// Whether one map reads the operands, in their order. Tensors of rank 0 have no say in a layout.
static bool isOneMap(Fact result, Facts operands) {
  auto map = result->value.getDefiningOp<nd::MapOp>();
  if (!map)
    return false;
  SmallVector<Value> read, given;
  for (Value input : map.getInputs())
    if (Value source = sourceOf(input, operands); nd::typeOf(source).getRank() > 0)
      read.push_back(source);
  for (Fact operand : operands)
    if (!operand->sizes.empty())
      given.push_back(operand->value);
  return read == given;
}

/// The result, with the strides that LibTorch would give it if the operator is elementwise.
static Fact laidOut(Evaluator &e, StringRef schema, Facts arguments, Fact result) {
  if (!result->is(Kind::Tensor) || result->sizes.size() < 2 || !schema.consume_front("aten::"))
    return result;
  auto operands =
      llvm::filter_to_vector(arguments, [](Fact argument) { return argument->is(Kind::Tensor); });
  auto map = result->value.getDefiningOp<nd::MapOp>();
  if (operands.empty() || (map && map.getDense()) || isOneMap(result, operands))
    return result;
  return e.callImplicit("laid_out_result",
                        {e.text(schema.split('.').first), e.list(operands), result});
}

/// Whether the call has raised because LibTorch has no kernel for it. It has all for f32 and f64.
static bool lacksKernel(Evaluator &e, StringRef schema, Facts arguments) {
  auto operands =
      llvm::filter_to_vector(arguments, [](Fact argument) { return argument->is(Kind::Tensor); });
  auto isUsual = [](Fact x) { return x->dtype() == QUENCH_F32 || x->dtype() == QUENCH_F64; };
  if (operands.empty() || llvm::any_of(operands, isUsual) || !schema.consume_front("aten::"))
    return false;
  return e.callImplicit("check_kernel", {e.text(schema.split('.').first), e.list(operands)})
      ->is(Kind::Never);
}

Fact Evaluator::callOperator(ts::OperatorCallOp op, Facts arguments) {
  StringRef name = op.getCallee();
  if (Fact property = userCall ? knownProperty(*this, name, arguments) : nullptr)
    return property;
  if (recorder.isOn && !userCall)
    recorder.enter(op);
  SmallVector<Fact> latest;
  if (changes > 0 && !userCall)
    arguments = latest = llvm::map_to_vector(arguments, [&](Fact x) { return upToDate(*this, x); });
  if (!userCall && op != scalarCall && takesScalar(op))
    return splitAll(arguments, arguments.size(), [&](Facts members) {
      llvm::SaveAndRestore inside(scalarCall, op);
      return callOnScalars(*this, op, members, [&](Facts same) { return callOperator(op, same); });
    });
  auto [form, symbol, sources] = definitionOf(op);
  func::FuncOp definition;
  if (symbol)
    definition = symbol.getValue().starts_with(ts::kUsersPrefix)
                     ? model.lookUp<func::FuncOp>(symbol.getValue())
                     : library.function(symbol.getAttr());
  const Builtin *builtin = definition ? nullptr
                           : userCall ? findBuiltin(op)
                                      : findModelsBuiltin(op);

  auto unknown = [&] {
    for (Fact argument : arguments)
      if (argument->cell)
        argument->cell->spoiled = true;
    return make({Kind::Unknown});
  };
  auto unsupported = [&] {
    // The library's calls never go to `--ops`, but the user's call that led here would.
    auto outer = userCall ? dyn_cast<ts::OperatorCallOp>(userCall) : op;
    bool isOpen = outer && !builtin && !model.definitionOf(outer.getCallee()).symbol;
    refuse("no definition of operator " + name, isOpen ? adviceOnDefining(outer) : "");
    return unknown();
  };
  if (!definition && !builtin)
    return unsupported();
  if (llvm::any_of(arguments, [](Fact argument) { return argument->isUnknown(); }))
    return unknown();

  SmallVector<Fact> rewritten;
  if (!userCall && definition && form == ts::Definition::Plain && name.starts_with("aten::") &&
      !isUsers(op->getParentOfType<func::FuncOp>())) {
    rewritten.assign(arguments.begin(), arguments.end());
    if (Fact outcome = rewriteOperands(op, definition, rewritten); outcome->is(Kind::Never))
      return outcome;
    arguments = rewritten;
    if (func::FuncOp other = library.function("implicit_executed_" + symbol.getValue()))
      definition = other;
  }

  if (builtin && builtin->receiver == Receiver::Numbers &&
      llvm::any_of(arguments, [&](Fact argument) { return holdsComplex(formOf(argument)); })) {
    refuse(name + " does not support complex numbers");
    return unknown();
  }

  if (definition && !isUsers(definition) && unexpectedEncoding(*this, name, definition, arguments))
    return splitAll(arguments, arguments.size(), [&](Facts members) {
      auto call = [&](Facts plain) { return callOperator(op, plain); };
      const Encoding *encoding = unexpectedEncoding(*this, name, definition, members);
      if (!encoding)
        return call(members);
      if (form == ts::Definition::Out || form == ts::Definition::InPlaceView)
        return refuse(name + " is not supported on " + encoding->noun);
      func::FuncOp own = library.function("implicit_" + encoding->family + "_" + symbol.getValue());
      if (!own || form != ts::Definition::Plain)
        return callOnPlainTensors(*this, name, *encoding, members, call);
      return callDefinition(op, members, [&](Facts bound) { return callLibrary(own, bound); });
    });

  if (builtin)
    return splitAll(arguments, builtin->splitArguments, [&](Facts members) {
      // An error of the runtime's own would not leave the enclosing `with` statements.
      if (!userCall && !contextManagers.empty() && members.size() > 1 &&
          (builtin->receiver == Receiver::List || builtin->receiver == Receiver::Dict) &&
          callImplicit("check_item", {text(name.split('.').first), members[0], members[1]})
              ->is(Kind::Never))
        return never();
      Fact result = builtin->evaluate(*this, members);
      if (result && result->isSole && result->site == Decisions::kRoot &&
          !llvm::is_contained(members, result) && name.starts_with("nd::"))
        return withSite(*this, result, here());
      return result ? result : unsupported();
    });
  auto define = [&](Facts members) {
    bool isHeldToLibTorch = !userCall && !isUsers(definition);
    return isHeldToLibTorch && lacksKernel(*this, name, members) ? never()
                                                                 : callLibrary(definition, members);
  };
  if (form == ts::Definition::Plain) {
    auto run = [&](Facts bound) {
      return callDefinition(op, bound, [&](Facts members) {
        Fact result = define(members);
        return userCall || isUsers(definition) ? result : laidOut(*this, name, members, result);
      });
    };
    bool hasSchema = ts::isPyTorchs(name) && arguments.size() == definition.getNumArguments() &&
                     !symbol.getValue().starts_with("implicit_") &&
                     !definition->hasAttr(ts::kWithoutSchemaAttribute);
    return hasSchema ? run(arguments) : callWithoutSchema(*this, op, definition, arguments, run);
  }
  if (form == ts::Definition::InPlaceView)
    return reshapeInPlace(op, definition, arguments);
  if (form == ts::Definition::Out)
    return writeOut(op, definition, sources, arguments);
  Fact outcome = callDefinition(op, arguments, [&](Facts members) {
    Fact result = define(members);
    if (result->is(Kind::Never) || result->isUnknown())
      return result;
    auto inputs = llvm::filter_to_vector(members.drop_front(),
                                         [](Fact member) { return member->is(Kind::Tensor); });
    return userCall || inputs.empty()
               ? callImplicit("assign", {members[0], result})
               : callImplicit("assign_from", {members[0], list(inputs), result});
  });
  return outcome->is(Kind::Never) ? outcome : arguments[0];
}

} // namespace quench::evaluation
