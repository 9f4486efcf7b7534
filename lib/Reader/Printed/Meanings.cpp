// Finds what a node meant where it was printed, if its text alone would mean something else.
#include "lib/Reader/Printed/Importer.h"

#include "llvm/ADT/StringSwitch.h"

namespace quench::printed {

constexpr int kAnyVersion = INT_MAX;

static int lastVersionOf(const Type &type) {
  if (type.name == "Dynamic")
    return 0;
  return type.name == "None" ? 8 : kAnyVersion;
}

static int lastVersionOf(const Node &node) {
  return llvm::StringSwitch<int>(node.kind)
      .Cases("prim::Undefined", "prim::None", "prim::Int", "prim::Float", "prim::Bool", 2)
      .Case("prim::ImplicitTensorToNum", 4)
      .Case("aten::_convolution", node.inputs.size() == 12 ? 6 : kAnyVersion)
      .Case("prim::RaiseException", node.inputs.size() == 1 ? 11 : kAnyVersion)
      .Default(kAnyVersion);
}

std::optional<int> lastVersionOf(const Graph &graph) {
  int last = graph.body.hasBraces ? 0 : kAnyVersion;
  walk(graph.body, [&](const Block &block) {
    for (const Value &input : block.inputs)
      last = std::min(last, input.type.isInAngles ? 4 : lastVersionOf(input.type));
    for (const Node &node : block.nodes) {
      last = std::min(last, lastVersionOf(node));
      for (const Value &output : node.outputs)
        last = std::min(last, lastVersionOf(output.type));
    }
  });
  return last == kAnyVersion ? std::nullopt : std::optional(last);
}

static bool isInteger(std::optional<DType> dtype) { return dtype && *dtype < QUENCH_F16; }

/// Whether the dtype is of the number's kind, and has fewer than its 64 bits.
static bool isNarrower(std::optional<DType> dtype, mlir::TypedAttr number) {
  if (number.getType().isInteger())
    return isInteger(dtype) && dtype != QUENCH_I64;
  return dtype == QUENCH_F32 || dtype == QUENCH_F16 || dtype == QUENCH_BF16;
}

void Importer::keepMeaning(const Node &node, StringRef &kind, Values &in,
                           llvm::SmallVectorImpl<const Type *> &operands) {
  // Up to this version, `/` on integers truncated or raised, and `full` gave floats or raised.
  constexpr int kLastOfOldDivision = 6;
  static const Type integer{Type::Int}, mode{Type::Optional, {{Type::Str}}};
  if (node.outputs.size() != 1 || node.outputs[0].type.kind != Type::Tensor || in.empty())
    return;
  std::optional<DType> result = node.outputs[0].type.dtype;
  bool isOld = lastVersion && *lastVersion <= kLastOfOldDivision;

  // A trace prints a Python number as a tensor, which would have a say in the result's dtype.
  for (auto [value, name] : llvm::zip(in, node.inputs))
    if (mlir::TypedAttr number = tracedNumbers.lookup(name); number && isNarrower(result, number))
      value = impliedCall("printed::number", value.getType(), constant(number, number.getType()));

  bool divides = (kind == "aten::div" || kind == "aten::div_") && in.size() == 2;
  bool floors = (kind == "aten::floor_divide" || kind == "aten::floor_divide_") && in.size() == 2;
  if ((divides && isInteger(result)) || (floors && lastVersion)) {
    kind = kind.ends_with("_") ? "aten::div_" : "aten::div";
    in.push_back(constant(builder.getStringAttr("trunc"), type(mode)));
    operands.push_back(&mode);
  } else if (divides && !result && lastVersion) {
    mlir::Value isSure = constant(builder.getBoolAttr(isOld), builder.getI1Type());
    in.push_back(impliedCall("printed::rounding_mode", type(mode), {in[0], in[1], isSure}));
    operands.push_back(&mode);
  } else if (kind == "aten::full" && isOld && in.size() > 2 &&
             isa<mlir::NoneType>(in[2].getType())) {
    in[2] = constant(builder.getI64IntegerAttr(QUENCH_F32), builder.getI64Type());
    operands[2] = &integer;
  }
}

} // namespace quench::printed
