// Calls an operator that has no schema, such as onnx::Gather, as Python would call its definition.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "dialects/ts/Keywords.h"

#include <fmt/format.h>

using namespace mlir;

namespace quench::evaluation {
namespace {

bool isNumber(Type type) { return type.isIntOrFloat() || isa<ts::NumberType>(type); }

bool isVector(Type type) {
  auto list = dyn_cast<ts::ListType>(type);
  return list && isNumber(list.getElement());
}

Type withoutNone(Type type) {
  auto optional = dyn_cast<ts::UnionType>(type);
  return optional ? optional.getMembers()[0] : type;
}

bool takes(Type parameter, Type given) {
  if (auto choice = dyn_cast<ts::UnionType>(given))
    return llvm::all_of(choice.getMembers(), [&](Type member) { return takes(parameter, member); });
  if (auto choice = dyn_cast<ts::UnionType>(parameter))
    return llvm::any_of(choice.getMembers(), [&](Type member) { return takes(member, given); });
  if (isa<ts::TensorType, ts::NumberType, FloatType>(parameter) && isNumber(given))
    return true;
  if (isa<ts::TensorType>(parameter) && isVector(given))
    return true;
  return isa<ts::AnyType>(parameter) || parameter == given ||
         (isVector(parameter) && isVector(given) &&
          takes(cast<ts::ListType>(parameter).getElement(),
                cast<ts::ListType>(given).getElement()));
}

class Binding {
public:
  Binding(Evaluator &e, func::FuncOp definition)
      : bound(definition.getNumArguments()), e(e), definition(definition) {}

  /// Gives what is wrong, if anything.
  std::string bind(ts::OperatorCallOp op, Facts arguments) {
    ArrayAttr keywords = op.getKeywordsAttr();
    size_t positional = arguments.size() - (keywords ? keywords.size() : 0), next = 0;
    Type tensor = ts::TensorType::get(op.getContext());
    if (!bound.empty() && typeOf(0) == ts::ListType::get(op.getContext(), tensor) &&
        llvm::all_of(op.getArguments().take_front(positional),
                     [&](Value value) { return value.getType() == tensor; })) {
      bound[0] = e.list(arguments.take_front(positional));
      next = positional;
    } else if (positional > bound.size()) {
      return fmt::format("takes at most {} inputs, not {}", bound.size(), positional);
    }

    for (; next < arguments.size(); ++next) {
      size_t index = next;
      if (next >= positional) {
        StringRef keyword = cast<StringAttr>(keywords[next - positional]);
        index = find(keyword.rtrim(ts::kOffered));
        if (keyword.ends_with(ts::kOffered) && (index == bound.size() || bound[index]))
          continue;
        if (index == bound.size())
          return fmt::format("is not supported with the attribute '{}'", keyword.str());
      }
      if (std::string problem = give(index, arguments[next], op.getOperandTypes()[next]);
          !problem.empty())
        return problem;
    }
    return fillDefaults(op.getNumResults());
  }

  SmallVector<Fact> bound;

private:
  Type typeOf(size_t index) { return definition.getArgumentTypes()[index]; }

  std::string nameOf(size_t index) {
    return definition.getArgAttrOfType<StringAttr>(index, ts::kNameAttribute).str();
  }

  size_t find(StringRef name) {
    size_t index = 0;
    while (index < bound.size() && nameOf(index) != name)
      ++index;
    return index;
  }

  std::string give(size_t index, Fact argument, Type type) {
    if (bound[index])
      return fmt::format("is given '{}' twice", nameOf(index));
    auto packed = dyn_cast<TupleType>(typeOf(index)); // Packed weights are declared as Any.
    bool isPacked = packed && isa<ts::AnyType>(type) && argument->is(Kind::Tuple) &&
                    argument->items.size() == packed.size();
    if (!isPacked && !takes(typeOf(index), type))
      return fmt::format("takes {} for '{}', not {}", ts::spell(typeOf(index)), nameOf(index),
                         ts::spell(type));
    Type wanted = withoutNone(typeOf(index));
    if (isa<ts::TensorType>(wanted) && isVector(type))
      argument = e.callImplicit("vector", argument);
    else if (wanted.isF64() && argument->is(Kind::Int))
      if (std::optional<int64_t> whole = e.constantOf(argument))
        argument = e.real(static_cast<double>(*whole));
    bound[index] = argument;
    return "";
  }

  std::string fillDefaults(int64_t results) {
    for (auto [index, argument] : llvm::enumerate(bound)) {
      if (argument)
        continue;
      Attribute fallback = definition.getArgAttr(index, ts::kDefaultAttribute);
      if (nameOf(index) == "outputs")
        argument = e.integer(results);
      else if (isa_and_present<UnitAttr, IntegerAttr, FloatAttr, StringAttr>(fallback))
        argument = e.constant(fallback);
      else
        return fmt::format("needs '{}'", nameOf(index));
    }
    return "";
  }

  Evaluator &e;
  func::FuncOp definition;
};

/// A node may leave out the last of its definition's results.
Fact leadingResults(Evaluator &e, ts::OperatorCallOp op, Fact result) {
  size_t count = op.getNumResults();
  if (result->is(Kind::Never) || result->isUnknown() ||
      (count == 1 && !isa<ts::TensorType>(op.getType(0))))
    return result;
  Facts all = result->is(Kind::Tuple) ? Facts(result->items)
              : result->cell          ? Facts(result->cell->items)
                                      : Facts(result);
  if (all.size() < count)
    return e.refuse(op.getCallee() + " is not supported with " + Twine(count) + " results");
  return count == 1 ? all[0] : e.tuple(all.take_front(count));
}

} // namespace

Fact callWithoutSchema(Evaluator &e, ts::OperatorCallOp op, func::FuncOp definition,
                       Facts arguments, function_ref<Fact(Facts)> call) {
  Binding binding(e, definition);
  if (std::string problem = binding.bind(op, arguments); !problem.empty()) {
    e.refuse(op.getCallee() + " " + problem);
    return e.make({Kind::Unknown});
  }
  return leadingResults(e, op, call(binding.bound));
}

} // namespace quench::evaluation
