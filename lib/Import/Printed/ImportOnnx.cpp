// Translates the onnx:: nodes that are more than a call: constants, branches and loops.
#include "lib/Import/Printed/Importer.h"

using llvm::SmallVector;
using mlir::Operation;

namespace quench::printed {

static bool isElementwise(StringRef kind) {
  return kind.consume_front("onnx::") &&
         llvm::is_contained({"Add", "Sub", "Mul", "Div", "Mod", "Pow", "Min", "Max", "Where",
                             "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"},
                            kind);
}

Operation *Importer::onnxNode(const Node &node, Values in) {
  // The exporter leaves on a value the type that it had in TorchScript, such as int.
  mlir::Type tensor = ts::TensorType::get(context);
  auto types = llvm::map_to_vector(node.outputs, [&](const Value &output) {
    bool isSequence = output.type.kind == Type::List && output.type.items[0].kind == Type::Tensor;
    return isSequence ? type(output.type) : tensor;
  });
  if (node.kind == "onnx::Loop")
    return onnxLoop(node, types, in);
  if (node.kind == "onnx::If")
    return ifNode(
        node, types,
        builder.create<ts::OperatorCallOp>(builder.getI1Type(), node.kind, in).getResult(0));
  return callWithKeywords(node, types, in);
}

Operation *Importer::onnxLoop(const Node &node, mlir::TypeRange types, Values in) {
  if (in.size() < 2 || (node.blocks.size() != 1 && !graph.cutOff))
    throw Misprint{node.kind, "onnx::Loop needs a count, a condition and one block"};
  if (types.size() != in.size() - 2) {
    model.gaps.push_back({builder.getLoc(), "onnx::Loop is not supported with scan outputs"});
    return builder.create<ts::OperatorCallOp>(types, "onnx::Loop?", in);
  }
  mlir::Type integer = builder.getI64Type(), truth = builder.getI1Type(),
             tensor = ts::TensorType::get(context);
  mlir::ValueRange all(in);
  auto start = builder.create<ts::OperatorCallOp>(mlir::TypeRange{integer, truth}, node.kind,
                                                  all.take_front(2));
  auto op =
      builder.create<ts::LoopOp>(types, start.getResult(0), start.getResult(1), all.drop_front(2));
  auto enter = [&](mlir::Block &entry) {
    Values inputs;
    for (mlir::Value number : Values{entry.addArgument(integer, builder.getLoc()),
                                     builder.constant(builder.getBoolAttr(true), truth)})
      inputs.push_back(builder.implied("onnx::Constant", tensor, number));
    for (mlir::Type carried : types)
      inputs.push_back(entry.addArgument(carried, builder.getLoc()));
    return inputs;
  };
  for (const Block &block : llvm::ArrayRef(node.blocks).take_front())
    region(block, op.getBodyRegion(), types.size() + 1, enter,
           [&](Values &yielded) { yielded[0] = builder.implied("onnx::If", truth, yielded[0]); });
  return op;
}

/// Old versions print `Tensor = onnx::Constant[value={0}]`, for any rank and dtype. The operators
/// that need a vector take rank 0 too, so only an index or an operand can need another rank.
Type Importer::settledType(const Value &constant) {
  Type settled = constant.type.kind == Type::Tensor ? constant.type : Type{Type::Tensor};
  const Node *user = firstUsers.lookup(constant.name);
  if (!user || user->outputs.empty())
    return settled;
  const Type &result = user->outputs[0].type;
  bool sharesDType = user->kind == "onnx::Concat" ||
                     (isElementwise(user->kind) && result.dtype != QUENCH_B8 &&
                      !(user->kind == "onnx::Where" && user->inputs[0] == constant.name));
  if (!settled.dtype && sharesDType)
    settled.dtype = result.dtype;
  if (settled.sizes || !result.sizes || user->inputs.size() != 2)
    return settled;

  StringRef other = user->inputs[user->inputs[0] == constant.name];
  std::optional<size_t> rank = ranks.lookup(other);
  if (rank && user->kind == "onnx::Gather" && user->inputs[1] == constant.name &&
      result.sizes->size() >= *rank)
    settled.sizes = Sizes(result.sizes->size() - *rank + 1, 1);
  else if (rank && isElementwise(user->kind) && result.sizes->size() > *rank)
    settled.sizes = Sizes(result.sizes->size(), 1);
  return settled;
}

mlir::Value Importer::onnxConstant(const Node &node) {
  if (node.attributes.empty())
    throw Misprint{node.kind, "onnx::Constant needs a value"};
  Value settled{node.outputs[0].name, settledType(node.outputs[0])};
  std::optional<StringRef> text = node.attribute("value");
  const Node *user = firstUsers.lookup(settled.name);
  mlir::Value value;
  if (!text) { // value_int, value_floats and so on.
    value = untypedConstant(node.attributes[0].second);
  } else if (!settled.type.dtype && !settled.type.sizes && text->starts_with("{") && user &&
             isElementwise(user->kind) && !weightName(settled.name)) {
    // As a plain number, it takes the dtype of the other operand.
    size_t rounded = roundedConstants.size();
    value = untypedConstant(text->trim("{}"));
    bool isInteger = value.getType().isInteger(64) && llvm::any_of(user->inputs, [&](StringRef in) {
                       return dtypes.lookup(in) == QUENCH_I64 || dtypes.lookup(in) == QUENCH_I32;
                     });
    if (!isInteger && *text != "{0}" && roundedConstants.size() == rounded)
      roundedConstants.push_back(*text);
  } else {
    Cursor cursor(*text);
    value = tensorValue(tensorConstant(cursor, settled));
  }
  return builder.create<ts::OperatorCallOp>(ts::TensorType::get(context), node.kind, value)
      .getResult(0);
}

} // namespace quench::printed
