// Translates the nodes that have subgraphs, with lib/Operators/onnx/control_flow.py.
#include "lib/Import/Onnx/Importer.h"

using mlir::Value;
using mlir::ValueRange;

namespace quench::onnx_file {

static int64_t itemOf(const Node &node, StringRef name, size_t index) {
  const onnx::AttributeProto *list = node.attributes.lookup(name);
  return list && index < size_t(list->ints_size()) ? list->ints(static_cast<int>(index)) : 0;
}

static const onnx::GraphProto &bodyOf(const Node &node) {
  const onnx::AttributeProto *body = node.attributes.lookup("body");
  return body ? body->g() : onnx::GraphProto::default_instance();
}

Values Importer::ifNode(const Node &node) {
  size_t count = node.proto.output_size();
  return builder.branch(
      builder.call("onnx::If", builder.getI1Type(), node.inputs)[0],
      [&] { return subgraph(node, "then_branch", {}, count); },
      [&] { return subgraph(node, "else_branch", {}, count); });
}

Value Importer::stacked(Value list, const onnx::ValueInfoProto &declared, int64_t axis,
                        bool isReversed) {
  const onnx::TypeProto::Tensor &type = declared.type().tensor_type();
  std::optional<DType> dtype = dtypeOfCode(type.elem_type());
  auto sizes = llvm::map_to_vector(type.shape().dim(), [](const auto &dim) -> int64_t {
    return std::max<int64_t>(dim.dim_value(), 0);
  });
  return builder.implied("onnx::stack_rounds", builder.tensorType(),
                         {list, builder.integer(axis), builder.boolean(isReversed),
                          type.has_shape() && dtype ? builder.integers(sizes) : builder.none(),
                          builder.integer(dtype.value_or(QUENCH_F32))});
}

Values Importer::loopNode(const Node &node) {
  size_t count = node.proto.output_size();
  require(node, node.inputs.size() >= 2 && count + 2 >= node.inputs.size(), "has too few outputs");
  ValueRange in(node.inputs), initial = in.drop_front(2);
  mlir::Type truth = builder.getI1Type();
  Values start = builder.call("onnx::Loop", {builder.getI64Type(), truth}, in.take_front(2));
  Values results = builder.scan(
      start[0], start[1], initial, count - initial.size(), [&](Value index, ValueRange carried) {
        Values inputs{builder.implied("onnx::round_number", builder.tensorType(), index),
                      builder.implied("onnx::round_condition", builder.tensorType(), in[1])};
        llvm::append_range(inputs, carried);
        Values next = subgraph(node, "body", inputs, count + 1);
        next[0] = builder.implied("onnx::If", truth, next[0]);
        return next;
      });
  for (size_t index = initial.size(); index < count; ++index)
    results[index] = stacked(results[index], bodyOf(node).output(static_cast<int>(index) + 1), 0,
                             /*isReversed=*/false);
  return results;
}

Values Importer::scan(const Node &node, ValueRange inputs) {
  const onnx::AttributeProto *given = node.attributes.lookup("num_scan_inputs");
  size_t scanned = given ? given->i() : 0, count = node.proto.output_size();
  require(node, scanned >= 1 && scanned <= inputs.size() && inputs.size() - scanned <= count,
          "has a wrong num_scan_inputs");
  ValueRange initial = inputs.drop_back(scanned);
  Values sources; // With the rounds along their first dimension.
  for (auto [index, input] : llvm::enumerate(inputs.take_back(scanned))) {
    StringRef directions = node.opset < 9 ? "directions" : "scan_input_directions";
    sources.push_back(
        builder.implied("onnx::rounds_first", builder.tensorType(),
                        {input, builder.integer(itemOf(node, "scan_input_axes", index)),
                         builder.boolean(itemOf(node, directions, index))}));
  }
  Value rounds = builder.call("onnx::Scan", builder.getI64Type(), sources)[0];
  Values results = builder.scan(
      rounds, builder.boolean(true), initial, count - initial.size(),
      [&](Value index, ValueRange carried) {
        Values in(carried);
        for (Value source : sources)
          in.push_back(builder.implied("onnx::of_round", builder.tensorType(), {source, index}));
        Values next = subgraph(node, "body", in, count);
        next.insert(next.begin(), builder.boolean(true));
        return next;
      });
  for (size_t index = initial.size(); index < count; ++index)
    results[index] = stacked(results[index], bodyOf(node).output(static_cast<int>(index)),
                             itemOf(node, "scan_output_axes", index - initial.size()),
                             itemOf(node, "scan_output_directions", index - initial.size()));
  return results;
}

Values Importer::scanNode(const Node &node) {
  if (node.opset >= 9)
    return scan(node, node.inputs);
  // In opset 8, all tensors start with a batch, and the first input has each member's length.
  size_t count = node.proto.output_size();
  if (!isa<mlir::NoneType>(node.inputs[0].getType()))
    return Values(count, unsupported("a Scan with sequence_lens"));
  ValueRange batched = ValueRange(node.inputs).drop_front();
  Value members = builder.call("onnx::Scan", builder.getI64Type(), batched)[0];
  Values lists =
      builder.scan(members, builder.boolean(true), {}, count, [&](Value index, ValueRange) {
        Values next =
            scan(node, llvm::map_to_vector(batched, [&](Value input) {
                   return builder.implied("onnx::of_round", builder.tensorType(), {input, index});
                 }));
        next.insert(next.begin(), builder.boolean(true));
        return next;
      });
  return llvm::map_to_vector(lists, [&](Value list) { return stacked(list, {}, 0, false); });
}

Values Importer::sequenceMapNode(const Node &node) {
  size_t count = node.proto.output_size();
  Values sequences = llvm::filter_to_vector(
      node.inputs, [](Value input) { return isa<ts::ListType>(input.getType()); });
  require(node, !sequences.empty(), "needs a sequence");
  Value rounds = builder.call("onnx::SequenceMap", builder.getI64Type(),
                              builder.list(builder.listOf(builder.tensorType()), sequences))[0];
  return builder.scan(rounds, builder.boolean(true), {}, count, [&](Value index, ValueRange) {
    Values in = node.inputs;
    for (Value &input : in)
      if (isa<ts::ListType>(input.getType()))
        input = builder.implied("aten::__getitem__.t", builder.tensorType(), {input, index});
    Values next = subgraph(node, "body", in, count);
    next.insert(next.begin(), builder.boolean(true));
    return next;
  });
}

} // namespace quench::onnx_file
