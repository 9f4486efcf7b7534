#include "lib/Inference/Proposal.h"

#include "conversions/TsToNd/Interface/DeclaredTypes.h"
#include "lib/Inference/Choices.h"
#include "lib/Inference/SizeNames.h"

using namespace mlir;

namespace quench::inference {
namespace {

using evaluation::Model;

constexpr int64_t kMaxTrialsForOptional = 40;

bool isWithin(StringRef path, StringRef argument) {
  return path.consume_front(argument) && (path.empty() || StringRef("[. ").contains(path[0]));
}

/// What an Optional holds, or else null.
Type payloadOf(Type declared) {
  auto choice = dyn_cast<ts::UnionType>(declared);
  return choice && choice.getMembers().size() == 2 && isa<NoneType>(choice.getMembers()[1])
             ? choice.getMembers()[0]
             : nullptr;
}

struct Argument {
  Type declared;
  bool hasExample = false;           ///< A trace or a printed graph has its dtypes and ranks.
  bool isNeeded = false;             ///< Compiling fails, or fixes it, unless it is given a type.
  std::optional<InputType> optional; ///< A first draft of what it is when it is not None.
};

class Proposer {
public:
  Proposer(const Model &model, Oracle &oracle, func::FuncOp function, DType usualDType)
      : model(model), oracle(oracle), usualDType(usualDType) {
    for (unsigned index = model.root() ? 1 : 0; index < function.getNumArguments(); ++index)
      if (!addArgument(function, index))
        break;
  }

  Proposal run() {
    Trial trial = solve(start);
    if (!trial.outcome.passes && llvm::any_of(arguments, [](auto &a) { return a.optional; })) {
      Draft full = start;
      for (auto [type, argument] : llvm::zip(full.types, arguments))
        type = argument.optional.value_or(type);
      if (Trial other = solve(full); other.outcome.passes)
        trial = std::move(other);
    }
    if (!trial.outcome.passes)
      return {.isCutShort = oracle.isExhausted(),
              .cost = trial.outcome.cost,
              .inputs = inputsOf(trial.draft),
              .keys = trial.outcome.keys};
    preferUsualTypes(oracle, trial, pathsIn(trial.draft, isFree), /*addsBatch=*/true);
    std::vector<size_t> optionals;
    for (size_t index : llvm::seq(arguments.size()))
      if (trial.draft.types[index].kind == InputType::None && supply(trial, index))
        optionals.push_back(index);
    return describe(trial, optionals);
  }

private:
  bool addArgument(func::FuncOp function, unsigned index) {
    Argument argument{function.getArgumentTypes()[index]};
    std::optional<InputType> type;
    if (auto example = function.getArgAttrOfType<StringAttr>(index, ts::kInputTypeAttribute))
      type = llvm::expectedToOptional(InputType::parse(example));
    argument.hasExample = type.has_value();
    if (!type)
      type = firstDraft(model, argument.declared, usualDType);
    if (!type)
      return false;
    argument.isNeeded = !completeType(model, argument.declared);
    if (Type payload = payloadOf(argument.declared);
        payload && argument.isNeeded && !argument.hasExample) {
      argument.optional = firstDraft(model, payload, usualDType);
      type = InputType{InputType::None};
    }
    auto name = function.getArgAttrOfType<StringAttr>(index, ts::kNameAttribute);
    start.names.push_back(name ? name.str() : "arg" + std::to_string(index));
    start.types.push_back(*type);
    arguments.push_back(std::move(argument));
    return true;
  }

  static Paths pathsIn(Draft draft, function_ref<bool(StringRef)> isWanted) {
    Paths paths;
    for (auto &[path, type] : draft.parts(InputType::Tensor))
      if (isWanted(path))
        paths.push_back(path);
    return paths;
  }

  /// A dictionary that is read under no constant key is taken to hold any.
  Trial solve(const Draft &first, const Freedom &freedom) {
    Trial trial = search(oracle, first, freedom);
    Draft general = trial.draft;
    for (auto &[path, record] : general.parts(InputType::Record))
      if (record->keys.empty() && freedom.mayChange(path))
        *record = {InputType::Dict, {{InputType::Str}, openTensor(usualDType, kUsualRank)}};
    if (general.spell() == trial.draft.spell())
      return trial;
    Trial other = search(oracle, general, freedom);
    return other.outcome.passes ? other : trial;
  }
  Trial solve(const Draft &first) { return solve(first, {isFree, usualDType}); }

  /// Seeks a type for an Optional argument that has been None so far.
  bool supply(Trial &trial, size_t index) {
    const Argument &argument = arguments[index];
    if (!argument.optional)
      return false;
    Draft draft = trial.draft;
    draft.types[index] = *argument.optional;
    // A streaming model takes back the state that it has returned.
    if (argument.optional->kind != InputType::Tensor)
      for (const InputType &result : trial.outcome.results)
        if (fittedType(model, result, payloadOf(argument.declared)))
          draft.types[index] = result;
    auto isOwn = [&](StringRef path) { return isWithin(path, draft.names[index]); };
    Trial with = solve(draft, {isOwn, usualDType, kMaxTrialsForOptional});
    if (!with.outcome.passes || with.outcome.failures.size() > trial.outcome.failures.size() ||
        (with.outcome.isRefused && !trial.outcome.isRefused))
      return false;
    trial = std::move(with);
    preferUsualTypes(oracle, trial, pathsIn(trial.draft, isOwn), /*addsBatch=*/false);
    return true;
  }

  /// Up to the last that needs one.
  std::vector<std::string> inputsOf(const Draft &draft) const {
    std::vector<std::string> inputs = draft.spell();
    while (!inputs.empty() && !arguments[inputs.size() - 1].isNeeded)
      inputs.pop_back();
    return inputs;
  }

  Proposal describe(Trial &trial, ArrayRef<size_t> optionals) {
    Proposal proposal{.isFound = true,
                      .isRefused = trial.outcome.isRefused,
                      .cost = trial.outcome.cost,
                      .keys = trial.outcome.keys};
    auto guesses = findGuesses(oracle, trial, pathsIn(trial.draft, isFree));
    Draft draft = trial.draft;
    proposal.conditions = nameSizes(draft, trial.outcome);
    for (auto &[path, type] : draft.parts(InputType::Tensor)) {
      ProposedTensor &tensor = proposal.tensors.emplace_back(ProposedTensor{path, type->spell()});
      if (guesses[path].dtype)
        tensor.guesses.push_back("dtype");
      if (guesses[path].rank)
        tensor.guesses.push_back("rank");
      for (size_t dimension : guesses[path].sizes)
        if (type->sizes[dimension].fixed || !type->sizes[dimension].name.empty())
          tensor.guesses.push_back("size(" + std::to_string(dimension) + ")");
    }
    for (size_t index : optionals)
      draft.types[index] = {InputType::Union, {draft.types[index], {InputType::None}}};
    proposal.inputs = inputsOf(draft);
    return proposal;
  }

  const Model &model;
  Oracle &oracle;
  DType usualDType;
  std::vector<Argument> arguments;
  Draft start;
  std::function<bool(StringRef)> isFree = [this](StringRef path) {
    return llvm::none_of(llvm::zip(arguments, start.names), [&](auto each) {
      return std::get<0>(each).hasExample && isWithin(path, std::get<1>(each));
    });
  };
};

} // namespace

Proposal proposeTypes(const Model &model, evaluation::Library &library,
                      const evaluation::Method &method, DType usualDType, int64_t &budget) {
  Oracle oracle(model, library, method.name, budget);
  return Proposer(model, oracle, method.function, usualDType).run();
}

} // namespace quench::inference
