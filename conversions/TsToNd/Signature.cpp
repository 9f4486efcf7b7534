#include "conversions/TsToNd/Signature.h"

#include "conversions/TsToNd/Gradients/Versions.h"
#include "conversions/TsToNd/Quantized.h"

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

/// Turns arguments into facts. A name stands for one symbol wherever the argument is sure to exist.
class Binder {
public:
  explicit Binder(Evaluator &e) : e(e) {}

  Fact bind(const Parameter &parameter, Value box) {
    auto given = [&] {
      Fact fact = e.unbox(box, formOf(parameter.type));
      return e.recorder.isOn ? takenApart(parameter.type, fact) : fact;
    };
    if (!parameter.fallback) {
      Fact fact = given();
      equateNames(parameter.type, fact);
      return fact;
    }
    Fact leftOut = e.number(e.builder.create<rt::IsOp>(box, QUENCH_DEFAULT, 0));
    auto fallback = [&] { return e.constant(parameter.fallback); };
    return parameter.type.kind == InputType::None ? fallback() : e.branch(leftOut, fallback, given);
  }

private:
  /// A gradient is far cheaper if each tensor among the arguments is one value, so a dictionary
  /// with fixed keys is read once into a virtual one.
  Fact takenApart(const InputType &type, Fact fact) {
    if (type.kind == InputType::Tensor) {
      fact->value.getDefiningOp()->setAttr(gradients::kArgument, e.builder.getUnitAttr());
      return fact;
    }
    std::vector<Fact> items;
    for (auto [index, item] : llvm::enumerate(type.items))
      if (type.kind == InputType::Tuple) {
        items.push_back(takenApart(item, fact->items[index]));
      } else if (type.kind == InputType::Record) {
        items.push_back(e.literal(type.keys[index]));
        items.push_back(
            takenApart(item, e.service("dict_get", {fact, items.back()}, formOf(item))));
      }
    if (type.kind == InputType::Record)
      return e.container(Kind::Dict, e.decisions.child(fact->site, &type), items);
    return type.kind == InputType::Tuple ? e.tuple(items) : fact;
  }

  Form formOf(const InputType &type) {
    constexpr Kind kinds[] = {Kind::None,    Kind::Bool, Kind::Int,    Kind::Float,
                              Kind::Complex, Kind::Str,  Kind::Tensor, Kind::List,
                              Kind::Tuple,   Kind::Dict, Kind::Dict,   Kind::Never};
    Form form{kinds[type.kind]};
    std::vector<Form> items;
    for (const InputType &item : type.items)
      items.push_back(formOf(item));
    if (type.kind == InputType::Tensor) {
      form.detail = runtime::tensorDetail(type.dtype, std::ssize(type.sizes));
      for (const InputType::Size &size : type.sizes)
        form.sizes.emplace_back(size.fixed);
    } else if (type.kind == InputType::Complex) {
      form.items = {{Kind::Float}, {Kind::Float}};
    } else if (type.kind == InputType::Tuple) {
      form.detail = static_cast<int32_t>(items.size());
      form.items = items;
    } else if (type.kind == InputType::Union) {
      for (const Form &item : items)
        form = e.decisions.join(form, item);
    } else if (isContainer(form.kind)) {
      form.site = e.decisions.child(Decisions::kRoot, &type);
      e.decisions.widen(form.site, contentsOf(type, items));
    }
    return form;
  }

  static Contents contentsOf(const InputType &type, ArrayRef<Form> items) {
    Contents contents{.length = {0, runtime::kMaxSize}};
    if (type.kind != InputType::List)
      contents.keys = type.kind == InputType::Record ? Form{Kind::Str} : items[0];
    if (type.kind != InputType::Record)
      contents.elements = items.back();
    for (auto [key, item] : llvm::zip(type.keys, items))
      contents.named[key] = item;
    return contents;
  }

  void equateNames(const InputType &type, Fact fact) {
    for (auto [item, itemFact] : llvm::zip(type.items, fact->items))
      equateNames(type.kind == InputType::Tuple ? item : InputType{}, itemFact);
    for (size_t index = 0; fact->cell && index < type.keys.size(); ++index)
      equateNames(type.items[index], fact->cell->items[2 * index + 1]);
    for (auto [size, symbol] : llvm::zip(type.sizes, fact->sizes))
      if (!size.name.empty())
        e.integers.learn(
            {Comparison::Equal, named.try_emplace(size.name, symbol).first->second, symbol});
  }

  Evaluator &e;
  llvm::StringMap<Polynomial> named;
};

} // namespace

llvm::Expected<Signature> resolveSignature(const Model &model, const MethodRequest &request) {
  Signature signature{request.name};
  std::vector<std::string> others, declarations;
  for (auto [name, function] : model.methods()) {
    others.push_back(name.str());
    if (name == request.name)
      signature.function = function;
  }
  func::FuncOp function = signature.function;
  if (!function)
    return llvm::createStringError(fmt::format("the model has no method '{}'; it has: {}",
                                               request.name, fmt::join(others, ", ")));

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

Fact evaluateMethod(Evaluator &e, const Signature &signature, ValueRange arguments) {
  e.context = e.decisions.child(Decisions::kRoot, &signature);
  SmallVector<Fact> facts;
  if (ts::GlobalOp self = e.model.root())
    facts.push_back(e.constant(FlatSymbolRefAttr::get(self.getSymNameAttr())));
  Binder binder(e);
  for (auto [parameter, box] : llvm::zip_equal(signature.parameters, arguments))
    facts.push_back(binder.bind(parameter, box));
  Fact result =
      gradients::inVersions(e, facts, [&](Facts own) { return e.invoke(signature.function, own); });
  if (!holdsQuantized(e, result))
    return result;
  e.builder.setLoc(signature.function->getLoc());
  return e.refuse(signature.name + " returns a quantised tensor, which is not supported",
                  "return its dequantize() or its int_repr()");
}

} // namespace quench::evaluation
