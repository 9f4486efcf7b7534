#include "conversions/TsToNd/Signature.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace quench::evaluation {
namespace {

using Maybe = std::optional<InputType>;

/// The declared type, if it says all that compiling needs.
Maybe completeType(Type declared) {
  auto of = [](InputType::Kind kind, ArrayRef<Type> parts) -> Maybe {
    InputType result{kind};
    for (Type part : parts) {
      Maybe item = completeType(part);
      if (!item)
        return std::nullopt;
      result.items.push_back(*item);
    }
    return result;
  };
  return TypeSwitch<Type, Maybe>(declared)
      .Case([&](IntegerType t) {
        return of(t.getWidth() == 1 ? InputType::Bool : InputType::Int, {});
      })
      .Case([&](FloatType) { return of(InputType::Float, {}); })
      .Case([&](ComplexType) { return of(InputType::Complex, {}); })
      .Case([&](NoneType) { return of(InputType::None, {}); })
      .Case([&](ts::StrType) { return of(InputType::Str, {}); })
      .Case([&](ts::NumberType) {
        return InputType{InputType::Union, {{InputType::Int}, {InputType::Float}}};
      })
      .Case([&](ts::ListType t) { return of(InputType::List, t.getElement()); })
      .Case([&](ts::DictType t) { return of(InputType::Dict, {t.getKey(), t.getValue()}); })
      .Case([&](TupleType t) { return of(InputType::Tuple, t.getTypes()); })
      .Case([&](ts::UnionType t) { return of(InputType::Union, t.getMembers()); })
      .Default([](Type) { return std::nullopt; });
}

bool fits(const InputType &given, Type declared) {
  auto allFit = [&](Type wanted) {
    return llvm::all_of(given.items, [&](const InputType &item) { return fits(item, wanted); });
  };
  if (given.kind == InputType::Union)
    return allFit(declared);
  return TypeSwitch<Type, bool>(declared)
      .Case([&](ts::AnyType) { return true; })
      .Case([&](ts::TensorType) { return given.kind == InputType::Tensor; })
      .Case([&](ts::NumberType) {
        return given.kind == InputType::Int || given.kind == InputType::Float;
      })
      .Case([&](ts::ListType t) { return given.kind == InputType::List && allFit(t.getElement()); })
      .Case([&](ts::DictType t) {
        if (given.kind == InputType::Record)
          return fits({InputType::Str}, t.getKey()) && allFit(t.getValue());
        return given.kind == InputType::Dict && fits(given.items[0], t.getKey()) &&
               fits(given.items[1], t.getValue());
      })
      .Case([&](TupleType t) {
        return given.kind == InputType::Tuple &&
               std::ranges::equal(given.items, t.getTypes(), fits);
      })
      .Case([&](ts::UnionType t) {
        return llvm::any_of(t.getMembers(), [&](Type member) { return fits(given, member); });
      })
      .Default([&](Type other) {
        Maybe complete = completeType(other);
        return complete && complete->kind == given.kind;
      });
}

/// Whether a default value that is a number, a string or None has this type.
bool admits(const InputType &type, Attribute value) {
  if (type.kind == InputType::Union)
    return llvm::any_of(type.items, [&](const InputType &item) { return admits(item, value); });
  if (isa<StringAttr, UnitAttr>(value))
    return type.kind == (isa<UnitAttr>(value) ? InputType::None : InputType::Str);
  return isa<IntegerAttr, FloatAttr>(value) && fits(type, cast<TypedAttr>(value).getType());
}

void collectNames(const InputType &type, llvm::StringSet<> &names) {
  for (const InputType::Size &size : type.sizes)
    if (!size.name.empty())
      names.insert(size.name);
  for (const InputType &item : type.items)
    collectNames(item, names);
}

std::string nameOf(func::FuncOp function, unsigned index) {
  auto name = function.getArgAttrOfType<StringAttr>(index, ts::kNameAttribute);
  return name ? name.str() : fmt::format("arg{}", index);
}

/// A type with blanks where the declaration does not say enough.
std::string draftOf(Type declared) {
  if (Maybe complete = completeType(declared))
    return complete->spell();
  auto of = [](const char *name, ArrayRef<Type> parts) {
    return fmt::format("{}[{}]", name, fmt::join(llvm::map_to_vector(parts, draftOf), ","));
  };
  return TypeSwitch<Type, std::string>(declared)
      .Case([&](ts::ListType t) { return of("List", t.getElement()); })
      .Case([&](ts::DictType t) { return of("Dict", {t.getKey(), t.getValue()}); })
      .Case([&](TupleType t) { return of("Tuple", t.getTypes()); })
      .Case([&](ts::UnionType t) {
        bool isOptional = t.getMembers().size() == 2 && isa<NoneType>(t.getMembers()[1]);
        return isOptional ? of("Optional", t.getMembers()[0]) : of("Union", t.getMembers());
      })
      .Default([](Type) { return "f32[SIZES]"; });
}

/// The user's command, with a type for each argument up to the last that needs one.
std::string draftCommand(const MethodRequest &request, func::FuncOp function, unsigned first) {
  std::string command = request.command, later;
  if (request.name != "forward" || StringRef(command).contains(" --method"))
    command += " --method " + request.name;
  for (auto [index, declared] : llvm::enumerate(function.getArgumentTypes().drop_front(first))) {
    bool isGiven = index < request.inputs.size();
    later += " --input '" + (isGiven ? request.inputs[index] : draftOf(declared)) + "'";
    if (isGiven ||
        !(completeType(declared) || function.getArgAttr(first + index, ts::kDefaultAttribute)))
      command += std::exchange(later, "");
  }
  return command;
}

} // namespace

llvm::Expected<Signature> resolveSignature(const Model &model, const MethodRequest &request) {
  llvm::Expected<Method> method = findMethod(model, request.name);
  if (!method)
    return method.takeError();
  Signature signature{*method};
  func::FuncOp function = signature.function;

  std::vector<std::string> declarations;
  unsigned first = model.root() ? 1 : 0;
  ArrayRef<Type> declared = function.getArgumentTypes();
  for (unsigned index = first; index < declared.size(); ++index)
    declarations.push_back(nameOf(function, index) + ": " + ts::spell(declared[index]));
  auto complain = [&](const std::string &message, const std::string &more = "") {
    return llvm::createStringError(fmt::format("{}\nnote: the signature is {}({}){}", message,
                                               request.name, fmt::join(declarations, ", "), more));
  };
  if (request.inputs.size() > declarations.size())
    return complain(fmt::format("{} input types were given, but {} takes {}", request.inputs.size(),
                                request.name, declarations.size()));

  llvm::StringSet<> names;
  for (unsigned index = first; index < declared.size(); ++index) {
    Parameter parameter{
        nameOf(function, index), {}, function.getArgAttr(index, ts::kDefaultAttribute)};
    bool isGiven = index - first < request.inputs.size();
    auto printed = function.getArgAttrOfType<StringAttr>(index, ts::kInputTypeAttribute);
    if (isGiven || printed) {
      llvm::Expected<InputType> given =
          InputType::parse(isGiven ? request.inputs[index - first] : printed.str());
      if (!given)
        return given.takeError();
      if (!fits(*given, declared[index]))
        return complain(fmt::format("argument '{}' is declared as {}, which {} does not fit",
                                    parameter.name, ts::spell(declared[index]), given->spell()));
      parameter.type = *given;
      if (parameter.fallback && !admits(*given, parameter.fallback))
        parameter.fallback = nullptr;
    } else if (Maybe complete = completeType(declared[index])) {
      parameter.type = *complete;
    } else if (!parameter.fallback) {
      if (!isa<ts::TensorType, ts::AnyType, ts::ListType, ts::DictType, TupleType, ts::UnionType>(
              declared[index]))
        return complain(
            fmt::format("argument '{}' is declared as {}, which a caller cannot pass",
                        parameter.name, ts::spell(declared[index])),
            "\nnote: give it a default value, or call the method from one that supplies it");
      return complain(
          fmt::format("argument '{}' needs a type, as in --input 'f32[B,240]'", parameter.name),
          "\nnote: fill in the dtypes, and a number or a name for each size:\n  " +
              draftCommand(request, function, first));
    }
    collectNames(parameter.type, names);
    signature.parameters.push_back(std::move(parameter));
  }
  if (names.size() > runtime::kMaxSizeNames)
    return complain(fmt::format("the types name more than {} sizes", runtime::kMaxSizeNames));
  return signature;
}

} // namespace quench::evaluation
