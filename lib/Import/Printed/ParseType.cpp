// Parses types as PyTorch has printed them from 1.0 on.
#include "lib/Import/Printed/Graph.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace quench::printed {
namespace {

constexpr int kMaxTypeDepth = 32;

Type::Kind kindNamed(StringRef name) {
  return StringSwitch<Type::Kind>(name)
      .Cases("None", "NoneType", Type::None)
      .Case("bool", Type::Bool)
      .Cases("int", "SymInt", "ScalarType", "Layout", "MemoryFormat", Type::Int)
      .Case("float", Type::Float)
      .Case("complex", Type::Complex)
      .Cases("Scalar", "number", Type::Number)
      .Cases("str", "string", Type::Str)
      .Case("Device", Type::Device)
      .Case("Any", Type::Any)
      .Case("Dict", Type::Dict)
      .Case("Union", Type::Union)
      .Case("Future", Type::Future)
      .Case("Enum", Type::Enum)
      .Case("ClassType", Type::Class)
      .Cases("", "NamedTuple", Type::Tuple)
      .Default(name.contains('.')                              ? Type::Class
               : name == "Dynamic" || name.ends_with("Tensor") ? Type::Tensor
                                                               : Type::Other);
}

/// A size is `8`, `8!` or `8:1` with its stride, and `*` or `SS(-2)` if it is open. Markdown takes
/// a pair of stars for emphasis, and leaves nothing of them.
void tensorDetails(Cursor &cursor, Type &type) {
  Sizes sizes;
  while (!cursor.take(")")) {
    StringRef item = cursor.balanced(",)");
    cursor.take(",");
    int64_t size = 0;
    type.requiresGrad |= item == "requires_grad=1";
    type.namesDevice |= item.starts_with("device=");
    if (item.contains('='))
      continue;
    if (item.empty() || item.starts_with("*") || item.starts_with("SS("))
      sizes.emplace_back();
    else if (!item.split(':').first.rtrim('!').getAsInteger(10, size) && size >= 0)
      sizes.emplace_back(size);
    else
      throw Misprint{item, "expected a size"};
  }
  if (!sizes.empty() || !type.name.ends_with("Tensor"))
    type.sizes = std::move(sizes);
}

void members(Cursor &cursor, StringRef close, Type &type, int depth) {
  cursor.take(","); // Print leaves one where it has moved a union's first members into Scalar.
  cursor.sequence(close, [&] {
    if (Cursor field = cursor; !field.word().empty() && field.take(":"))
      cursor = field;
    type.items.push_back(parseType(cursor, depth + 1));
  });
}

Type simpleType(Cursor &cursor, int depth) {
  StringRef name = cursor.word(".");
  Type type{.kind = kindNamed(name), .name = name};
  if (cursor.rest.consume_front("<")) {
    type.isInAngles = type.kind == Type::Class;
    type.name = cursor.balanced(">");
    cursor.expect(">");
  } else if (type.kind == Type::Future && cursor.rest.consume_front("[")) {
    members(cursor, "]", type, depth);
  } else if (!cursor.rest.consume_front("(")) {
    if (name.empty())
      cursor.fail("expected a type");
    cursor.rest.consume_front("[Undefined]");
  } else if (type.kind == Type::Tensor || type.kind == Type::Other) {
    type.kind = Type::Tensor;
    tensorDetails(cursor, type);
  } else {
    type.kind = type.kind == Type::Class ? Type::Tuple : type.kind;
    members(cursor, ")", type, depth);
  }
  name.consume_back("Tensor");
  type.dtype = dtypeNamed(name);
  if (type.dtype)
    type.kind = Type::Tensor;
  size_t count = type.items.size();
  if ((type.kind == Type::Dict && count != 2) || (type.kind == Type::Future && count != 1) ||
      (type.kind == Type::Union && count < 2))
    throw Misprint{type.name, "this type has the wrong number of members"};
  return type;
}

} // namespace

std::optional<DType> dtypeNamed(StringRef name) {
  return StringSwitch<std::optional<DType>>(name)
      .Case("Bool", QUENCH_B8)
      .Case("Byte", QUENCH_U8)
      .Case("Char", QUENCH_I8)
      .Case("Short", QUENCH_I16)
      .Case("Int", QUENCH_I32)
      .Case("Long", QUENCH_I64)
      .Case("Half", QUENCH_F16)
      .Case("BFloat16", QUENCH_BF16)
      .Case("Float", QUENCH_F32)
      .Case("Double", QUENCH_F64)
      .Case("ComplexFloat", QUENCH_C64)
      .Case("ComplexDouble", QUENCH_C128)
      .Default(std::nullopt);
}

Type parseType(Cursor &cursor, int depth) {
  for (std::optional<Type> type;; ++depth) {
    if (depth > kMaxTypeDepth)
      cursor.fail("a type is nested too deeply");
    if (!type)
      type = simpleType(cursor, depth);
    else if (cursor.rest.consume_front("[]"))
      type = Type{Type::List, {*type}};
    else if (cursor.rest.consume_front("?"))
      type = Type{Type::Optional, {*type}};
    else
      return *type;
  }
}

std::optional<std::string> inputSpelling(const Type &type) {
  if (type.kind <= Type::Str && type.kind != Type::Number)
    return std::array{"None", "bool", "int", "float", "complex", "", "str"}[type.kind];
  std::vector<std::string> parts;
  for (const Type &item : type.items) {
    std::optional<std::string> part = inputSpelling(item);
    if (!part)
      return std::nullopt;
    parts.push_back(*part);
  }
  for (std::optional<int64_t> size : type.sizes.value_or(Sizes()))
    parts.push_back(size ? std::to_string(*size) : "?");
  const char *name = nullptr;
  if (type.kind == Type::Tensor && type.dtype && type.sizes)
    name = runtime::dtypeName(*type.dtype);
  else if (type.kind >= Type::List && type.kind <= Type::Union)
    name = std::array{"List", "Optional", "Tuple", "Dict", "Union"}[type.kind - Type::List];
  return name ? std::optional(fmt::format("{}[{}]", name, fmt::join(parts, ","))) : std::nullopt;
}

} // namespace quench::printed
