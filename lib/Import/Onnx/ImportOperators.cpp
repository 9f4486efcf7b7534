// Translates a node into a call of its definition in lib/Operators/onnx.
#include "lib/Import/Onnx/Importer.h"

#include "dialects/ts/Keywords.h"
#include "lib/Formats/BadFile.h"

#include "llvm/ADT/StringExtras.h"

#include <onnx/defs/schema.h>

using llvm::Twine;
using onnx::AttributeProto;
using onnx::OpSchema;

namespace quench::onnx_file {
namespace {

/// The schema that holds at the node's opset, if ONNX has one.
const OpSchema *schemaOf(const Node &node) {
  const auto &known = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  auto range = known.find(node.domain.str());
  if (range == known.end())
    return nullptr;
  std::string domain = node.domain.empty() ? "ai.onnx" : node.domain.str();
  if (node.opset < 1)
    throw BadFile("is damaged: it names no opset of " + domain);
  if (node.opset > range->second.second)
    throw BadFile("has opset " + Twine(node.opset) + " of " + domain + ", and Quench reads up to " +
                  Twine(range->second.second) + "; export it for an earlier one");
  return onnx::OpSchemaRegistry::Schema(node.proto.op_type(), static_cast<int>(node.opset),
                                        node.domain.str());
}

/// As in onnx::Gather, and com_microsoft::Gelu.
std::string calleeOf(const Node &node) {
  std::string space = node.domain.empty() ? "onnx" : node.domain.str();
  std::ranges::replace_if(space, [](char c) { return !llvm::isAlnum(c); }, '_');
  // A file must not reach the operators that have schemas, nor the primitives.
  if (llvm::is_contained({"aten", "prim", "quantized", "nd"}, space))
    space.insert(0, "onnx_");
  return space + "::" + node.proto.op_type();
}

bool isDefault(const AttributeProto &given, const AttributeProto &fallback) {
  return given.type() == fallback.type() && given.i() == fallback.i() &&
         given.f() == fallback.f() && given.s() == fallback.s() &&
         llvm::equal(given.ints(), fallback.ints()) &&
         llvm::equal(given.floats(), fallback.floats()) &&
         llvm::equal(given.strings(), fallback.strings());
}

/// Whether the output may be of the kind, as in "tensor" or "seq".
bool mayBe(const OpSchema::FormalParameter &output, StringRef kind) {
  return llvm::any_of(output.GetTypes(),
                      [&](const std::string *type) { return StringRef(*type).starts_with(kind); });
}

} // namespace

Values Importer::node(const Node &node) {
  const OpSchema *schema = schemaOf(node);
  StringRef kind = node.proto.op_type();
  if (auto found = functions.find({node.domain, kind, node.proto.overload()});
      !schema && found != functions.end())
    return callFunction(node, *found->second);
  if (!schema || !node.domain.empty())
    return operatorNode(node);
  require(node, std::ssize(node.inputs) >= schema->min_input(), "has too few inputs");
  return kind == "Constant"      ? Values{constantNode(node)}
         : kind == "If"          ? ifNode(node)
         : kind == "Loop"        ? loopNode(node)
         : kind == "Scan"        ? scanNode(node)
         : kind == "SequenceMap" ? sequenceMapNode(node)
                                 : operatorNode(node);
}

mlir::Value Importer::constantNode(const Node &node) {
  require(node, node.attributes.size() == 1, "needs one value");
  const AttributeProto &given = *node.attributes.front().second;
  auto dense = [&](DType dtype, std::vector<int64_t> sizes, const auto *elements) {
    StringRef bytes(reinterpret_cast<const char *>(elements),
                    (sizes.empty() ? 1 : sizes[0]) * sizeof *elements);
    return builder.tensorWithNumbers(Weight::dense(dtype, sizes, bytes));
  };
  int64_t whole = given.i();
  float real = given.f();
  switch (given.type()) {
  case AttributeProto::INT:
    return dense(QUENCH_I64, {}, &whole);
  case AttributeProto::INTS:
    return dense(QUENCH_I64, {given.ints_size()}, given.ints().data());
  case AttributeProto::FLOAT:
    return dense(QUENCH_F32, {}, &real);
  case AttributeProto::FLOATS:
    return dense(QUENCH_F32, {given.floats_size()}, given.floats().data());
  case AttributeProto::STRING:
  case AttributeProto::STRINGS:
    return unsupported("a tensor of the type string");
  default:
    return attributeValue(given);
  }
}

Values Importer::operatorNode(const Node &node) {
  const OpSchema *schema = schemaOf(node);
  Values arguments = node.inputs;
  while (!arguments.empty() && isa<mlir::NoneType>(arguments.back().getType()))
    arguments.pop_back();
  mlir::Type tensor = builder.tensorType(),
             first = arguments.empty() ? tensor : arguments[0].getType();

  std::vector<std::string> keywords;
  auto pass = [&](const Twine &name, mlir::Value value, bool isOffered) {
    keywords.push_back(isOffered ? (name + Twine(ts::kOffered)).str() : name.str());
    arguments.push_back(value);
  };
  std::map<std::string, const AttributeProto *> defaults;
  if (schema)
    for (const auto &[name, declared] : schema->attributes())
      if (declared.default_value.has_name())
        defaults[name] = &declared.default_value;
  for (auto [name, given] : node.attributes) {
    require(node, !name.contains(ts::kOffered), "has an attribute '" + name + "'");
    auto fallback = defaults.extract(name.str());
    if (given->type() == AttributeProto::TYPE_PROTO)
      first = given->tp().has_sequence_type() ? builder.listOf(tensor) : tensor;
    else if (name != "consumed_inputs") // Up to opset 5, a hint that changes no result.
      pass(name, attributeValue(*given), fallback && isDefault(*given, *fallback.mapped()));
  }
  for (auto [name, fallback] : defaults)
    pass(name, attributeValue(*fallback), /*isOffered=*/true);
  pass("opset", builder.integer(std::max<int64_t>(node.opset, 1)), /*isOffered=*/true);

  // An output that may be of several kinds is of its input's.
  mlir::Type type = tensor;
  if (const auto *output = schema && !schema->outputs().empty() ? &schema->outputs()[0] : nullptr) {
    auto optional = dyn_cast<ts::UnionType>(first);
    if (!mayBe(*output, "tensor"))
      type = mayBe(*output, "optional") ? builder.optionalOf(first) : builder.listOf(tensor);
    else if (mayBe(*output, "seq"))
      type = optional && !mayBe(*output, "optional") ? optional.getMembers()[0] : first;
  }
  // The number of a Split's parts shows only in its outputs, named or not.
  bool isVariadic = schema && !schema->outputs().empty() &&
                    schema->outputs().back().GetOption() == OpSchema::Variadic;
  llvm::SmallVector types(isVariadic ? node.proto.output_size() : node.outputs, type);
  return builder.call(calleeOf(node), types, arguments, keywords);
}

mlir::Value Importer::attributeValue(const AttributeProto &attribute) {
  auto listOf = [&](mlir::Type element, const auto &field, auto make) {
    auto items =
        llvm::map_to_vector(field, [&](const auto &x) -> mlir::Attribute { return make(x); });
    return builder.constant(builder.getArrayAttr(items), builder.listOf(element));
  };
  switch (attribute.type()) {
  case AttributeProto::FLOAT:
    return builder.real(attribute.f());
  case AttributeProto::INT:
    return builder.integer(attribute.i());
  case AttributeProto::STRING:
    return builder.text(attribute.s());
  case AttributeProto::TENSOR:
    return tensor(attribute.t());
  case AttributeProto::INTS:
    return builder.integers({attribute.ints().data(), static_cast<size_t>(attribute.ints_size())});
  case AttributeProto::FLOATS:
    return listOf(builder.getF64Type(), attribute.floats(),
                  [&](float x) { return builder.getF64FloatAttr(x); });
  case AttributeProto::STRINGS:
    return listOf(ts::StrType::get(context), attribute.strings(),
                  [&](const std::string &x) { return builder.getStringAttr(x); });
  default:
    return unsupported(
        "the attribute '" + attribute.name() + "' of the type " +
        StringRef(onnx::AttributeProto_AttributeType_Name(attribute.type())).lower());
  }
}

mlir::Value Importer::tensor(const onnx::TensorProto &tensor) {
  if (!dtypeOfCode(tensor.data_type()))
    return unsupported("a tensor of the type " + nameOfCode(tensor.data_type()));
  return builder.tensorWithNumbers(tensors.read(tensor));
}

mlir::Value Importer::unsupported(const Twine &what) {
  return builder.constant(ts::OpaqueAttr::get(context, what.str()), builder.tensorType());
}

} // namespace quench::onnx_file
