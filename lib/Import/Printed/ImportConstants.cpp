// Translates constants, whose text is read by their types.
#include "lib/Import/Printed/Importer.h"
#include "lib/Import/TorchScript/Schemas.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

using llvm::SmallVector;
using mlir::Attribute;

namespace quench::printed {
namespace {

constexpr const char *kNoElements = "a tensor whose elements were not printed";

Type::Kind kindOfNumber(StringRef text) {
  int64_t whole = 0;
  double real = 0;
  return text == "True" || text == "False" ? Type::Bool
         : !text.getAsInteger(10, whole)   ? Type::Int
         : llvm::to_float(text, real)      ? Type::Float
                                           : Type::Complex;
}

Attribute number(mlir::Builder &builder, StringRef text, Type::Kind kind) {
  int64_t whole = 0;
  if (kind == Type::Bool && llvm::is_contained({"0", "1", "False", "True"}, text))
    return builder.getBoolAttr(text == "1" || text == "True");
  if (kind == Type::Int && !text.getAsInteger(10, whole))
    return builder.getI64IntegerAttr(whole);
  if (kind == Type::Float)
    return builder.getF64FloatAttr(parseFloat(text));
  if (kind == Type::Complex && text.consume_back("j"))
    for (size_t at = 1; at < text.size(); ++at)
      if ((text[at] == '+' || text[at] == '-') && text[at - 1] != 'e')
        return builder.getDenseF64ArrayAttr(
            {parseFloat(text.take_front(at)), parseFloat(text.drop_front(at))});
  throw Misprint{text, "expected a constant of the type that is printed"};
}

/// The member of a union that the text at the cursor is.
const Type &memberAt(Cursor cursor, const Type &type) {
  static const Type plain[] = {{Type::None},    {Type::Bool},   {Type::Int}, {Type::Float},
                               {Type::Complex}, {Type::Number}, {Type::Str}};
  if (type.kind == Type::Optional)
    return type.items[0];
  Type::Kind kind = cursor.sees("\"")                          ? Type::Str
                    : cursor.sees("[") || cursor.sees("annot") ? Type::List
                    : cursor.sees("(")                         ? Type::Tuple
                    : cursor.sees("{")                         ? Type::Dict
                                                               : kindOfNumber(cursor.word(".+-"));
  for (const Type &member : type.items)
    if (member.kind == kind)
      return member;
  if (kind > Type::Str)
    cursor.fail("the type of this constant is not printed");
  return plain[kind];
}

} // namespace

mlir::Value Importer::constantNode(const Node &node) {
  const Value &output = node.outputs[0];
  if (node.attribute("name")) // A function, which stays behind where its calls have been inlined.
    return builder.create<ts::UninitializedOp>(type(output.type));
  std::optional<StringRef> text = node.attribute("value");
  if (!text)
    return builder.constant(builder.getUnitAttr(), builder.getNoneType());
  Cursor cursor(*text);
  mlir::Value value = output.type.withoutOptional().kind == Type::Tensor && *text != "None"
                          ? tensorValue(tensorConstant(cursor, output))
                          : builder.constant(literal(cursor, output.type, 0), type(output.type));
  if (!cursor.rest.empty())
    cursor.fail("expected the end of the constant");
  return value;
}

mlir::Value Importer::untypedConstant(StringRef text) {
  Cursor cursor(text);
  bool isList = cursor.take("[") || cursor.sees("annotate(");
  Type item{Type::Int};
  for (StringRef part : llvm::split(cursor.rest.rtrim(']'), ','))
    if (!part.empty() && !cursor.sees("annotate("))
      item.kind = std::max(item.kind, kindOfNumber(part.trim()));
  if (item.kind == Type::Complex && cursor.sees("\""))
    item.kind = Type::Str;
  else if (item.kind == Type::Complex) // PyTorch 1.0 has no quotes around a string.
    return builder.constant(builder.getStringAttr(text), ts::StrType::get(context));
  Type whole = isList ? Type{Type::List, {item}} : item;
  cursor = Cursor(text);
  return builder.constant(literal(cursor, whole, 0), type(whole));
}

Attribute Importer::literal(Cursor &cursor, const Type &type, int depth) {
  if (cursor.take("None"))
    return builder.getUnitAttr();
  StringRef place = cursor.rest;
  switch (type.kind) {
  case Type::Optional:
  case Type::Union:
  case Type::Number:
  case Type::Any:
    return literal(cursor, memberAt(cursor, type), depth);
  case Type::Str:
    return builder.getStringAttr(parseString(cursor));
  case Type::Device:
    if (cursor.take("torch.device(")) {
      Attribute device = literal(cursor, type, depth);
      cursor.expect(")");
      return device;
    }
    if (Attribute device = deviceNamed(context, parseString(cursor)))
      return device;
    throw Misprint{place, "expected a device"};
  case Type::Tensor:
    return tensor(tensorConstant(cursor, {place.take_front(0), type}));
  case Type::Enum:
    return enumMember(cursor.word("."), type);
  case Type::List:
  case Type::Tuple:
  case Type::Dict:
    return containerLiteral(cursor, type, depth);
  case Type::Class:
  case Type::Future:
  case Type::Other:
    cursor.rest = cursor.rest.take_back(0);
    gap(place, "the contents of this object", "compile the archive instead");
    return ts::OpaqueAttr::get(context, "an object that was not printed");
  default:
    StringRef text = cursor.word(".+-");
    if (type.kind == Type::Float)
      checkDigits(text);
    return number(builder, text, type.kind);
  }
}

/// Later versions print 17 digits, and early ones 6.
void Importer::checkDigits(StringRef text) {
  constexpr int kLastWithSixDigits = 104;
  double value = parseFloat(text);
  bool isShort = llvm::count_if(text.split('e').first.ltrim("-0."), llvm::isDigit) <= 6;
  bool isEarly = versions.last <= kLastWithSixDigits || text != fmt::format("{:.17g}", value);
  if (std::isnormal(value) && isShort && isEarly && !text.ends_with("."))
    roundedConstants.push_back(text);
}

Attribute Importer::containerLiteral(Cursor &cursor, const Type &type, int depth) {
  bool isAnnotated = cursor.take("annotate(");
  if (isAnnotated) {
    cursor.balanced(",");
    cursor.expect(",");
  }
  StringRef brackets = type.kind == Type::List ? "[]" : type.kind == Type::Dict ? "{}" : "()";
  SmallVector<Attribute> items;
  cursor.expect(brackets.take_front());
  cursor.sequence(brackets.take_back(), [&] {
    if (StringRef place = cursor.rest; cursor.take("<Tensors>")) {
      gap(place, "the tensors of this list", "compile the archive instead");
      return items.push_back(ts::OpaqueAttr::get(context, kNoElements));
    }
    size_t index = type.kind == Type::Tuple ? items.size() : 0;
    if (index >= type.items.size())
      cursor.fail("the tuple is longer than its type");
    items.push_back(literal(cursor, type.items[index], depth + 1));
    if (type.kind == Type::Dict) {
      cursor.expect(":");
      items.push_back(literal(cursor, type.items[1], depth + 1));
    }
  });
  if (isAnnotated)
    cursor.expect(")");
  if (type.kind == Type::Tuple && items.size() < type.items.size())
    cursor.fail("the tuple is shorter than its type");
  if (type.kind == Type::Tuple)
    return ts::TupleAttr::get(context, builder.getArrayAttr(items));
  if (type.kind == Type::List && depth == 0)
    return builder.getArrayAttr(items);
  return container(type, items);
}

Attribute Importer::enumMember(StringRef member, const Type &type) {
  if (enumMembers.insert(member).second)
    declarations.global(
        member, this->type(type),
        {builder.getStringAttr(member.rsplit('.').second),
         ts::OpaqueAttr::get(context, "the value of an enum that was not printed")});
  return mlir::FlatSymbolRefAttr::get(context, member);
}

Attribute Importer::container(const Type &type, llvm::ArrayRef<Attribute> items) {
  return declarations.global(fmt::format("constant${}", globals++), this->type(type), items);
}

std::optional<Weight> Importer::tensorConstant(Cursor &cursor, const Value &constant) {
  StringRef place = cursor.rest;
  const Type &type = constant.type.withoutOptional();
  TensorLiteral literal = parseTensor(cursor, type);
  std::optional<StringRef> name = weightName(constant.name);
  std::optional<Weight> elements = name ? bind(name->str(), type, place) : literal.elements;
  if (elements && elements->sizes.empty() &&
      (elements->dtype == QUENCH_F64 || elements->dtype == QUENCH_I64))
    tracedNumbers[constant.name] = cast<mlir::TypedAttr>(elementOf(builder, *elements, 0));
  if (name)
    return elements;
  if (literal.isRounded)
    roundedConstants.push_back(place);
  if (!literal.elements) {
    countParameters(type);
    gap(place, "the elements of this tensor",
        isOnnx ? kOnnxAdvice
        : constant.name.empty()
            ? "compile the archive instead"
            : "compile the archive, or give a weight with the name '" + constant.name.str() + "'");
  }
  return literal.elements;
}

Attribute Importer::tensor(const std::optional<Weight> &weight) {
  if (!weight)
    return ts::OpaqueAttr::get(context, kNoElements);
  return declarations.tensor(*weight);
}

mlir::Value Importer::tensorValue(const std::optional<Weight> &weight) {
  return isOnnx && weight ? builder.tensorWithNumbers(*weight)
                          : builder.constant(tensor(weight), builder.tensorType());
}

} // namespace quench::printed
