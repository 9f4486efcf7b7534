// Finds what a node meant where it was printed, if its text alone would mean something else.
#include "lib/Import/Printed/Importer.h"

#include "llvm/ADT/StringSwitch.h"

namespace quench::printed {

/// Up to this version, `/` on integers truncated or raised, and `full` gave floats or raised.
constexpr int kLastOfOldDivision = 106;
constexpr int kLastOfTruncatingFloorDivide = 112;

static Versions upTo(int version) { return {.last = version}; }
static Versions from(int version) { return {.first = version}; }

static bool isInteger(std::optional<DType> dtype) { return dtype && *dtype < QUENCH_F16; }

static bool isPlainCall(const Node &node, StringRef kind) {
  return node.kind.rtrim('_') == kind && node.inputs.size() == 2 && node.outputs.size() == 1;
}

static Versions versionsOf(const Type &type) {
  if (type.isInAngles)
    return upTo(104);
  if (type.namesDevice)
    return from(107);
  return llvm::StringSwitch<Versions>(type.name)
      .Case("Dynamic", upTo(100))
      .Case("None", upTo(108))
      .Case("NoneType", from(109))
      .Case("Union", from(110))
      .Default({});
}

static Versions versionsOf(const Node &node) {
  if (isPlainCall(node, "aten::div") && isInteger(node.outputs[0].type.dtype))
    return upTo(105);
  size_t count = node.inputs.size();
  return llvm::StringSwitch<Versions>(node.kind)
      .Cases("prim::Undefined", "prim::None", "prim::Int", "prim::Float", "prim::Bool", upTo(102))
      .Case("prim::ImplicitTensorToNum", upTo(104))
      .Case("aten::_convolution", count == 12 ? upTo(106) : from(107))
      .Case("prim::RaiseException", count == 1 ? upTo(111) : from(111))
      .Case("aten::gelu", count == 2 ? from(112) : Versions())
      .Case("aten::scaled_dot_product_attention", from(200))
      .Default({});
}

/// As `torch.utils.collect_env` and the ONNX exporter write it.
static std::optional<int> statedVersion(StringRef text) {
  for (StringRef label : {"PyTorch version:", "torch.onnx.export version"}) {
    StringRef rest = text.split(label).second.ltrim(' ');
    uint8_t major = 0, minor = 0;
    if (!rest.consumeInteger(10, major) && rest.consume_front(".") &&
        !rest.consumeInteger(10, minor))
      return 100 * major + minor;
  }
  return std::nullopt;
}

Versions versionsOf(const Graph &graph, StringRef text) {
  Versions all = graph.body.hasBraces ? upTo(100) : Versions();
  auto narrow = [&](Versions own) {
    all = {std::max(all.first, own.first), std::min(all.last, own.last)};
  };
  walk(graph.body, [&](const Block &block) {
    for (const Value &input : block.inputs)
      narrow(versionsOf(input.type));
    for (const Node &node : block.nodes) {
      narrow(versionsOf(node));
      for (const Value &output : node.outputs)
        narrow(versionsOf(output.type));
    }
  });
  if (all.first > all.last) // The text has been edited, and may be of either time.
    std::swap(all.first, all.last);
  if (std::optional<int> stated = statedVersion(text);
      stated && all.first <= *stated && *stated <= all.last)
    return {*stated, *stated};
  return all;
}

static bool isNone(mlir::Value value) {
  auto constant = value.getDefiningOp<ts::ConstantOp>();
  return isa<mlir::NoneType>(value.getType()) ||
         (constant && isa<mlir::UnitAttr>(constant.getValue()));
}

/// Whether the dtype is of the number's kind, and has fewer than its 64 bits.
static bool isNarrower(std::optional<DType> dtype, mlir::TypedAttr number) {
  if (number.getType().isInteger())
    return isInteger(dtype) && dtype != QUENCH_I64;
  return dtype == QUENCH_F32 || dtype == QUENCH_F16 || dtype == QUENCH_BF16;
}

void Importer::keepMeaning(const Node &node, StringRef &kind, Values &in,
                           llvm::SmallVectorImpl<const Type *> &operands) {
  static const Type integer{Type::Int}, mode{Type::Optional, {{Type::Str}}};
  if (node.outputs.size() != 1 || node.outputs[0].type.kind != Type::Tensor || in.empty())
    return;
  std::optional<DType> result = node.outputs[0].type.dtype;
  bool isOld = versions.last <= kLastOfOldDivision, mayBeOld = versions.first <= kLastOfOldDivision;

  // A trace prints a Python number as a tensor, which would have a say in the result's dtype.
  for (auto [value, name] : llvm::zip(in, node.inputs))
    if (mlir::TypedAttr number = tracedNumbers.lookup(name); number && isNarrower(result, number))
      value = builder.implied("printed::number", value.getType(),
                              builder.constant(number, number.getType()));

  bool divides = isPlainCall(node, "aten::div"), floors = isPlainCall(node, "aten::floor_divide");
  if ((divides && isInteger(result)) || (floors && versions.last <= kLastOfTruncatingFloorDivide)) {
    kind = kind.ends_with("_") ? "aten::div_" : "aten::div";
    in.push_back(builder.constant(builder.getStringAttr("trunc"), type(mode)));
    operands.push_back(&mode);
  } else if (floors && versions.first <= kLastOfTruncatingFloorDivide) {
    builder.implied("printed::check_rounding", builder.getNoneType(), in);
  } else if (divides && !result && mayBeOld) {
    mlir::Value isSure = builder.constant(builder.getBoolAttr(isOld), builder.getI1Type());
    in.push_back(builder.implied("printed::rounding_mode", type(mode), {in[0], in[1], isSure}));
    operands.push_back(&mode);
  } else if (kind == "aten::full" && mayBeOld && in.size() > 2 && isNone(in[2]) &&
             !in[1].getType().isF64()) {
    if (!result && !isOld)
      gap(node.kind, "its version, and up to PyTorch 1.5 aten::full of an integer gave floats",
          "add a line such as `PyTorch version: 1.8` to the text");
    in[2] = builder.constant(builder.getI64IntegerAttr(result.value_or(QUENCH_F32)),
                             builder.getI64Type());
    operands[2] = &integer;
  }
}

} // namespace quench::printed
