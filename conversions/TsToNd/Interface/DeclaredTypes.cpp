#include "conversions/TsToNd/Interface/DeclaredTypes.h"

#include "dialects/ts/Ts.h"

#include "llvm/ADT/TypeSwitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace quench::evaluation {
namespace {

using Maybe = std::optional<InputType>;

std::string spellingOf(ts::ClassOp type) { return type.getSpellingAttr().str(); }

llvm::MapVector<StringRef, ts::GlobalOp> membersOf(const Model &model, ts::ClassOp type) {
  llvm::MapVector<StringRef, ts::GlobalOp> members;
  for (Attribute symbol : ts::itemsOf(type.getMembersAttr())) {
    auto member = model.lookUp<ts::GlobalOp>(cast<FlatSymbolRefAttr>(symbol).getValue());
    members[cast<StringAttr>(member.getItems()[0])] = member;
  }
  return members;
}

SmallVector<std::pair<StringRef, Type>> fieldsOf(ts::ClassOp type) {
  SmallVector<std::pair<StringRef, Type>> fields;
  for (auto [name, declared] : llvm::zip(type.getFields().getAsValueRange<StringAttr>(),
                                         ts::itemsOf(type.getFieldTypesAttr())))
    fields.emplace_back(name, cast<TypeAttr>(declared).getValue());
  return fields;
}

/// A member's name or an IntEnum, as in an example, stands for its whole enum.
Maybe fittedEnum(const Model &model, const InputType &given, ts::ClassOp type) {
  if (!llvm::is_contained({InputType::Enum, InputType::Str, InputType::Int}, given.kind))
    return std::nullopt;
  InputType result{.kind = InputType::Enum, .name = spellingOf(type)};
  for (auto &[name, member] : membersOf(model, type))
    if (given.keys.empty() || llvm::is_contained(given.keys, name))
      result.keys.push_back(name.str());
  return result.keys.size() < std::max<size_t>(given.keys.size(), 1) ? Maybe() : result;
}

/// A field whose declared type is complete needs no other.
Maybe fittedObject(const Model &model, const InputType &given, ts::ClassOp type) {
  if (given.kind != InputType::Object && given.kind != InputType::Record)
    return std::nullopt;
  InputType result{.kind = InputType::Object, .name = spellingOf(type)};
  size_t used = 0;
  for (auto [name, declared] : fieldsOf(type)) {
    size_t index = llvm::find(given.keys, name) - given.keys.begin();
    used += index < given.keys.size();
    Maybe item = index < given.keys.size() ? fittedType(model, given.items[index], declared)
                                           : completeType(model, declared);
    if (!item)
      return std::nullopt;
    result.keys.push_back(name.str());
    result.items.push_back(*item);
  }
  return used == given.keys.size() ? result : Maybe();
}

Maybe fittedClass(const Model &model, const InputType &given, ts::ClassOp type) {
  if (!type || ts::isModule(type) ||
      (!given.name.empty() && given.name != spellingOf(type) &&
       given.name != type.getName().rsplit('.').second))
    return std::nullopt;
  return type.getMembers() ? fittedEnum(model, given, type) : fittedObject(model, given, type);
}

/// The items take the declared types in turn.
Maybe fittedItems(const Model &model, InputType given, ArrayRef<Type> declared) {
  for (auto [index, item] : llvm::enumerate(given.items)) {
    Maybe fitted = fittedType(model, item, declared[index % declared.size()]);
    if (!fitted)
      return std::nullopt;
    item = *fitted;
  }
  return given;
}

/// What could stand for an object or an enum is taken as it is written, if that fits too.
Maybe fittedMember(const Model &model, const InputType &given, ArrayRef<Type> members) {
  for (bool isClass : {false, true})
    for (Type member : members)
      if (isa<ts::ObjectType>(member) == isClass)
        if (Maybe fitted = fittedType(model, given, member))
          return fitted;
  return std::nullopt;
}

} // namespace

Maybe completeType(const Model &model, Type declared) {
  auto of = [&](InputType::Kind kind, ArrayRef<Type> parts) -> Maybe {
    InputType result{kind};
    for (Type part : parts) {
      Maybe item = completeType(model, part);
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
      .Case([&](ts::ObjectType t) {
        bool isEnum = model.classOf(t).getMembers().has_value();
        return fittedClass(model, {isEnum ? InputType::Enum : InputType::Object}, model.classOf(t));
      })
      .Default([](Type) { return std::nullopt; });
}

Maybe fittedType(const Model &model, const InputType &given, Type declared) {
  if (given.kind == InputType::Union)
    return fittedItems(model, given, declared);
  auto when = [&](bool fits, ArrayRef<Type> parts = {}) {
    return fits ? fittedItems(model, given, parts) : std::nullopt;
  };
  return TypeSwitch<Type, Maybe>(declared)
      .Case([&](ts::AnyType) {
        return given.name.empty() ? when(true, declared)
                                  : fittedClass(model, given, classOf(model, given));
      })
      .Case([&](ts::TensorType) { return when(given.kind == InputType::Tensor); })
      .Case([&](ts::DeviceType) { return when(given.kind == InputType::Device); })
      .Case([&](ts::NumberType) {
        return when(given.kind == InputType::Int || given.kind == InputType::Float);
      })
      .Case([&](ts::ListType t) { return when(given.kind == InputType::List, t.getElement()); })
      .Case([&](ts::DictType t) {
        if (given.kind == InputType::Record)
          return when(fittedType(model, {InputType::Str}, t.getKey()).has_value(), t.getValue());
        return when(given.kind == InputType::Dict, {t.getKey(), t.getValue()});
      })
      .Case([&](TupleType t) {
        return when(given.kind == InputType::Tuple && given.items.size() == t.size(), t.getTypes());
      })
      .Case([&](ts::UnionType t) { return fittedMember(model, given, t.getMembers()); })
      .Case([&](ts::ObjectType t) { return fittedClass(model, given, model.classOf(t)); })
      .Default([&](Type other) {
        Maybe complete = completeType(model, other);
        return complete && complete->kind == given.kind ? complete : std::nullopt;
      });
}

std::string draftOf(const Model &model, Type declared) {
  if (Maybe complete = completeType(model, declared))
    return complete->spell();
  auto of = [&](const char *name, ArrayRef<Type> parts) {
    auto drafts = llvm::map_to_vector(parts, [&](Type part) { return draftOf(model, part); });
    return fmt::format("{}[{}]", name, fmt::join(drafts, ","));
  };
  return TypeSwitch<Type, std::string>(declared)
      .Case([&](ts::ListType t) { return of("List", t.getElement()); })
      .Case([&](ts::DictType t) { return of("Dict", {t.getKey(), t.getValue()}); })
      .Case([&](TupleType t) { return of("Tuple", t.getTypes()); })
      .Case([&](ts::UnionType t) {
        bool isOptional = t.getMembers().size() == 2 && isa<NoneType>(t.getMembers()[1]);
        return isOptional ? of("Optional", t.getMembers()[0]) : of("Union", t.getMembers());
      })
      .Case([&](ts::ObjectType t) {
        std::vector<std::string> open;
        for (auto [name, field] : fieldsOf(model.classOf(t)))
          if (!completeType(model, field))
            open.push_back(name.str() + ":" + draftOf(model, field));
        return fmt::format("{{{}}}", fmt::join(open, ","));
      })
      .Case([](ts::DeviceType) { return "Device"; })
      .Default([](Type) { return "f32[SIZES]"; });
}

ts::ClassOp classOf(const Model &model, const InputType &type) {
  for (Operation *declaration : model.declarations())
    if (auto found = dyn_cast<ts::ClassOp>(declaration);
        found && found.getSpelling() == StringRef(type.name))
      return found;
  return nullptr;
}

SmallVector<int32_t> detailsOf(const Model &model, const InputType &type) {
  if (type.kind == InputType::Object)
    return {model.numberOf(classOf(model, type))};
  auto members = membersOf(model, classOf(model, type));
  return llvm::map_to_vector(type.keys,
                             [&](StringRef name) { return model.numberOf(members[name]); });
}

} // namespace quench::evaluation
