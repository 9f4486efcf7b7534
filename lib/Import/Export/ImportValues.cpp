// Translates what nodes take and give: names of values, constants, and lists of both.
#include "lib/Import/Export/Importer.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringSwitch.h"

using mlir::Type;
using mlir::Value;

namespace quench::exported {

/// The kind of a list's items, or an empty text for a kind that is no list.
static StringRef itemKind(StringRef kind) {
  if (kind == "as_nested_tensors" || kind == "as_int_lists" || kind == "as_float_lists")
    return kind == "as_nested_tensors" ? "as_tensors"
           : kind == "as_int_lists"    ? "as_ints"
                                       : "as_floats";
  return kind.ends_with("s") ? kind.drop_back() : "";
}

/// LibTorch's number for one of the schema's, which count from 1.
static int64_t renumbered(Json code, llvm::ArrayRef<int64_t> numbers) {
  if (code.integer() < 1 || code.integer() > std::ssize(numbers))
    throw BadFile("is damaged: it has an unknown layout or memory format");
  return numbers[code.integer() - 1];
}

Value Importer::item(StringRef kind, Json given) {
  if (StringRef inner = itemKind(kind); !inner.empty()) {
    Values all;
    for (Json each : given.items())
      all.push_back(item(inner, each));
    Type element = all.empty()
                       ? (inner.contains("tensor") ? builder.tensorType() : builder.getI64Type())
                       : all[0].getType();
    for (Value each : all)
      element = builder.unionOf(element, each.getType());
    return builder.list(element, all);
  }
  if (kind.starts_with("as_sym_") || kind == "as_optional_tensor")
    return value(given);
  if (kind == "as_tensor" || kind == "as_name" || kind == "as_custom_obj") {
    StringRef name = (kind == "as_name" ? given : given["name"]).text();
    if (Value known = scope->values.lookup(name))
      return known;
    throw BadFile("is damaged: nothing defines the value '" + name + "'");
  }
  if (kind == "as_none")
    return builder.none();
  if (kind == "as_int")
    return builder.integer(given.integer());
  if (kind == "as_float")
    return builder.real(given.real());
  if (kind == "as_bool")
    return builder.boolean(given.boolean());
  if (kind == "as_string")
    return builder.text(given.text());
  if (kind == "as_complex")
    return builder.constant(
        builder.getDenseF64ArrayAttr({given["real"].real(), given["imag"].real()}),
        mlir::ComplexType::get(builder.getF64Type()));
  if (kind == "as_layout")
    return builder.integer(renumbered(given, {1, 2, 4, 5, 6, 3, 0}));
  if (kind == "as_memory_format")
    return builder.integer(renumbered(given, {0, 2, 3, 1}));
  if (kind == "as_device") // The target decides where tensors lie.
    return builder.constant(ts::DeviceAttr::get(context, 0), ts::DeviceType::get(context));
  if (kind != "as_scalar_type") {
    gap("an argument of the kind " + kind + " is not supported");
    return builder.none();
  }
  std::optional<DType> dtype = dtypeOfCode(given.integer());
  if (!dtype)
    gap("the dtype " + nameOfCode(given.integer()) + " is not supported");
  return builder.integer(dtype.value_or(QUENCH_F32));
}

Value Importer::value(Json argument) {
  auto [kind, given] = argument.choice();
  return item(kind, given);
}

Values Importer::items(Json argument) {
  auto [kind, given] = argument.choice();
  if (itemKind(kind).empty())
    return {item(kind, given)};
  Values all;
  for (Json each : given.items())
    all.push_back(item(itemKind(kind), each));
  return all;
}

/// Gives null if the value does not fit the type.
static Value converted(FunctionBuilder &builder, Value value, Type wanted) {
  Type given = value.getType();
  if (given == wanted || isa<ts::AnyType>(wanted))
    return value;
  if (auto choice = dyn_cast<ts::UnionType>(wanted)) {
    for (Type member : choice.getMembers())
      if (Value fitting = converted(builder, value, member))
        return fitting;
    return nullptr;
  }
  if (!given.isIntOrFloat() && !isa<mlir::ComplexType, ts::NumberType>(given))
    return nullptr;
  if (isa<ts::NumberType, ts::TensorType>(wanted))
    return value;
  if (!wanted.isIntOrFloat() || !given.isInteger())
    return nullptr;
  return builder.implied(wanted.isF64()        ? "sym::float"
                         : wanted.isInteger(1) ? "sym::bool"
                                               : "sym::int",
                         wanted, value);
}

Value Importer::valueFor(const Schema::Parameter &parameter, Json argument, StringRef callee) {
  StringRef kind = argument.choice().first;
  auto optional = dyn_cast<ts::UnionType>(parameter.type);
  auto list = dyn_cast<ts::ListType>(optional ? optional.getMembers()[0] : parameter.type);
  Value result;
  if (list && kind != "as_none") {
    Values all = items(argument);
    if (itemKind(kind).empty()) // As for the `stride` of a convolution.
      all.assign(std::max(parameter.length, 1), Value(all[0]));
    for (Value &each : all)
      each = converted(builder, each, list.getElement());
    result = llvm::is_contained(all, nullptr) ? nullptr : builder.list(list.getElement(), all);
  } else {
    result = converted(builder, value(argument), parameter.type);
  }
  if (result)
    return result;
  if (!model.gaps.empty() || kind == "as_custom_obj") // It is refused for what it is.
    return value(argument);
  throw BadFile("is damaged: " + callee + " takes " + ts::spell(parameter.type) + " for '" +
                parameter.name + "', not " + kind.substr(3));
}

Type Importer::typeOf(Json output) {
  return llvm::StringSwitch<Type>(output.choice().first)
      .Cases("as_tensor", "as_optional_tensor", builder.tensorType())
      .Cases("as_tensors", "as_optional_tensors", builder.listOf(builder.tensorType()))
      .Cases("as_sym_int", "as_int", builder.getI64Type())
      .Cases("as_sym_ints", "as_ints", builder.listOf(builder.getI64Type()))
      .Cases("as_sym_float", "as_float", builder.getF64Type())
      .Cases("as_sym_bool", "as_bool", builder.getI1Type())
      .Default(ts::AnyType::get(context));
}

static StringRef nameIn(StringRef kind, Json given) {
  if (kind.starts_with("as_sym_") || kind == "as_optional_tensor")
    return std::apply(nameIn, given.choice());
  return kind == "as_name" ? given.text() : kind == "as_tensor" ? given["name"].text() : "";
}

std::vector<StringRef> Importer::namesOf(Json output) {
  auto [kind, given] = output.choice();
  if (itemKind(kind).empty())
    return {nameIn(kind, given)};
  std::vector<StringRef> names;
  for (Json each : given.items())
    names.push_back(nameIn(itemKind(kind), each));
  return names;
}

void Importer::define(StringRef name, Value value) {
  if (!name.empty() && !scope->values.try_emplace(name, value).second)
    throw BadFile("is damaged: the value '" + name + "' is defined twice");
}

} // namespace quench::exported
