#include "conversions/TsToNd/Interface/Signature.h"

#include "conversions/TsToNd/Interface/DeclaredTypes.h"
#include "dialects/ts/Ts.h"
#include "lib/Support/Shell.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace quench::evaluation {
namespace {

/// Whether a default value is of this type's kind. Its dtypes and sizes may be others.
bool admits(const Model &model, const InputType &type, Attribute value) {
  if (type.kind == InputType::Union)
    return llvm::any_of(type.items,
                        [&](const InputType &item) { return admits(model, item, value); });
  return TypeSwitch<Attribute, bool>(value)
      .Case([&](UnitAttr) { return type.kind == InputType::None; })
      .Case([&](StringAttr) { return type.kind == InputType::Str; })
      .Case<IntegerAttr, FloatAttr>(
          [&](auto number) { return fittedType(model, type, number.getType()).has_value(); })
      .Case([&](DenseF64ArrayAttr) { return type.kind == InputType::Complex; })
      .Case([&](ts::DeviceAttr) { return type.kind == InputType::Device; })
      .Case([&](ts::TensorAttr) { return type.kind == InputType::Tensor; })
      .Case([&](ts::TupleAttr tuple) {
        return type.kind == InputType::Tuple &&
               std::ranges::equal(type.items, tuple.getItems(), [&](auto &item, Attribute part) {
                 return admits(model, item, part);
               });
      })
      .Case([&](FlatSymbolRefAttr symbol) {
        Type saved = model.lookUp<ts::GlobalOp>(symbol.getValue()).getType();
        return fittedType(model, type, saved).has_value();
      })
      .Default([](Attribute) { return false; });
}

bool canBePassed(const Model &model, Type declared) {
  if (isa<ts::ObjectType>(declared))
    return !ts::isModule(model.classOf(declared));
  return isa<ts::TensorType, ts::AnyType, ts::ListType, ts::DictType, TupleType, ts::UnionType>(
      declared);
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

/// Hooks get the arguments as the caller has passed them, so none can be left out.
Attribute defaultOf(const Signature &signature, unsigned index) {
  Attribute value = func::FuncOp(signature.function).getArgAttr(index, ts::kDefaultAttribute);
  return signature.runsHooks && !isa_and_present<UnitAttr>(value) ? nullptr : value;
}

/// The user's command, with a type for each argument up to the last that needs one, or that would
/// else be fixed to None. Without a command, it is an argument of `quench.compile`.
std::string draftCommand(const Model &model, const MethodRequest &request,
                         const Signature &signature, unsigned first) {
  func::FuncOp function = signature.function;
  std::vector<std::string> types;
  size_t needed = 0;
  for (auto [index, declared] : llvm::enumerate(function.getArgumentTypes().drop_front(first))) {
    bool isGiven = index < request.inputs.size();
    std::string type = isGiven ? request.inputs[index] : draftOf(model, declared);
    if (!isGiven && !completeType(model, declared) && !canBePassed(model, declared) &&
        !isa<ts::DeviceType>(declared))
      break;
    types.push_back(request.command.empty() ? fmt::format("'{}'", type) : shellQuoted(type));
    Attribute fallback = defaultOf(signature, first + index);
    if (isGiven || (!completeType(model, declared) && (!fallback || isa<UnitAttr>(fallback))))
      needed = types.size();
  }
  types.resize(needed);
  if (request.command.empty())
    return request.name == "forward"
               ? fmt::format("inputs=[{}]", fmt::join(types, ", "))
               : fmt::format("methods={{'{}': [{}]}}", request.name, fmt::join(types, ", "));
  std::string command = request.command;
  if (request.name != "forward" || StringRef(command).contains(" --method"))
    command += " --method " + shellWord(request.name);
  for (const std::string &type : types)
    command += " --input " + type;
  return command;
}

} // namespace

llvm::Expected<Signature> resolveSignature(const Model &model, const MethodRequest &request,
                                           bool withHooks) {
  llvm::Expected<Method> method = findMethod(model, request.name);
  if (!method)
    return method.takeError();
  Signature signature{*method};
  if (signature.runsHooks = withHooks && method->hasHooks(model); signature.runsHooks)
    signature.name = method->prefix().str() + "__call__";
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
    Parameter parameter{nameOf(function, index), {}, defaultOf(signature, index)};
    bool isGiven = index - first < request.inputs.size();
    auto printed = function.getArgAttrOfType<StringAttr>(index, ts::kInputTypeAttribute);
    if (isGiven || printed) {
      llvm::Expected<InputType> given =
          InputType::parse(isGiven ? request.inputs[index - first] : printed.str());
      if (!given)
        return given.takeError();
      std::optional<InputType> fitted = fittedType(model, *given, declared[index]);
      if (!fitted)
        return complain(fmt::format("argument '{}' is declared as {}, which {} does not fit",
                                    parameter.name, ts::spell(declared[index]), given->spell()),
                        isa<ts::ObjectType>(declared[index])
                            ? "\nnote: write " + draftOf(model, declared[index])
                            : "");
      parameter.type = *fitted;
      if (parameter.fallback && !admits(model, *fitted, parameter.fallback))
        parameter.fallback = nullptr;
    } else if (std::optional<InputType> complete = completeType(model, declared[index])) {
      parameter.type = *complete;
    } else if (isa<ts::DeviceType>(declared[index])) {
      parameter.type = {InputType::Device};
    } else if (!parameter.fallback) {
      if (!canBePassed(model, declared[index]))
        return complain(
            fmt::format("argument '{}' is declared as {}, which a caller cannot pass",
                        parameter.name, ts::spell(declared[index])),
            "\nnote: give it a default value, or call the method from one that supplies it");
      return complain(
          fmt::format("argument '{}' needs a type, as in --input 'f32[B,240]'", parameter.name),
          "\nnote: `quench inspect` proposes the types that the model's code implies"
          "\nnote: or fill in the dtypes, and a number or a name for each size:\n  " +
              draftCommand(model, request, signature, first));
    }
    if (signature.runsHooks)
      parameter.fallback = nullptr;
    // Later stages read the type from its text, which has limits of its own.
    if (llvm::Error error = InputType::parse(parameter.type.spell()).takeError())
      return error;
    collectNames(parameter.type, names);
    signature.parameters.push_back(std::move(parameter));
  }
  if (names.size() > runtime::kMaxSizeNames)
    return complain(fmt::format("the types name more than {} sizes", runtime::kMaxSizeNames));
  return signature;
}

} // namespace quench::evaluation
