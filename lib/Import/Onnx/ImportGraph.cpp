// Walks the graphs and the functions of a model, and keeps track of their names.
#include "lib/Import/Onnx/Importer.h"

#include "dialects/ts/Unchecked.h"
#include "lib/Formats/BadFile.h"
#include "lib/Import/Builder/PythonStack.h"
#include "lib/Support/SourceLines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::SaveAndRestore;
using llvm::Twine;

namespace quench::onnx_file {

/// With each function counted once for each call.
constexpr int64_t kMaxNodes = 1 << 18, kMaxDepth = 64;

static StringRef plainDomain(StringRef domain) { return domain == "ai.onnx" ? "" : domain; }

Importer::Importer(mlir::MLIRContext *context, StringRef path, const onnx::ModelProto &file)
    : context(context), path(path), file(file), declarations(context), builder(declarations),
      tensors(path) {
  declarations.module()->setAttr(ts::kUncheckedAttribute, builder.getUnitAttr());
  for (const onnx::FunctionProto &function : file.functions())
    functions[{plainDomain(function.domain()), function.name(), function.overload()}] = &function;
}

ImportedModel Importer::run() {
  Frame outermost{opsetsOf(file.opset_import())};
  frame = &outermost;
  builder.startFunction("forward");
  Scope own;
  llvm::StringSet<> constants;
  for (const onnx::TensorProto &initializer : file.graph().initializer())
    constants.insert(initializer.name());
  for (const onnx::ValueInfoProto &input : file.graph().input())
    if (!constants.contains(input.name()) &&
        !own.values.try_emplace(input.name(), addArgument(input)).second)
      throw BadFile("is damaged: two inputs are named '" + input.name() + "'");
  if (file.graph().output().empty())
    throw BadFile("has a graph without outputs");
  Values results = graph(file.graph(), own);
  for (mlir::Value &result : results)
    if (bool isTensor = result.getType() == builder.tensorType();
        isTensor || isa<ts::ListType>(result.getType()))
      result =
          builder.implied(isTensor ? "onnx::output" : "onnx::outputs", result.getType(), result);
  builder.finishFunction(results.size() == 1 ? results[0] : builder.tuple(results));

  llvm::SmallVector<StringRef> metadata;
  for (const onnx::StringStringEntryProto &entry : file.metadata_props())
    metadata.append({entry.key(), entry.value()});
  if (!metadata.empty())
    declarations.module()->setAttr(ts::kExtraFilesAttribute, builder.getStrArrayAttr(metadata));
  model.parameters = tensors.elementsRead();
  model.otherFiles = tensors.externalFiles();
  model.module = declarations.takeModule();
  return std::move(model);
}

Importer::Opsets Importer::opsetsOf(const Imports &imports) {
  Opsets opsets;
  for (const onnx::OperatorSetIdProto &entry : imports)
    opsets[plainDomain(entry.domain())] = entry.version();
  return opsets;
}

Values Importer::body(Scope &own, const Nodes &nodes, llvm::ArrayRef<StringRef> outputs) {
  SaveAndRestore inside(scope, &own);
  SaveAndRestore deeper(depth, depth + 1);
  if (depth > kMaxDepth)
    throw BadFile("nests its subgraphs and functions more than " + Twine(kMaxDepth) + " deep");
  if ((nodeCount += nodes.size() + std::ssize(outputs)) > kMaxNodes)
    throw BadFile("has more than " + Twine(kMaxNodes) + " nodes, with its functions inlined");
  for (int index : orderOf(nodes, outputs)) {
    const onnx::NodeProto &proto = nodes[index];
    builder.setLoc(locationOf(proto, index));
    Node next = resolve(proto);
    Values results = node(next);
    require(next, results.size() >= next.outputs, "has too many outputs");
    for (auto [name, result] : llvm::zip(proto.output(), results))
      if (!name.empty() && !own.values.try_emplace(name, result).second)
        throw BadFile("is damaged: the value '" + name + "' is defined twice");
  }
  return llvm::map_to_vector(outputs, [&](StringRef name) { return lookUp(name); });
}

Values Importer::graph(const onnx::GraphProto &graph, Scope &own) {
  for (const onnx::TensorProto &initializer : graph.initializer())
    own.values.insert_or_assign(initializer.name(), &initializer);
  for (const onnx::SparseTensorProto &initializer : graph.sparse_initializer())
    own.values.insert_or_assign(initializer.values().name(), &initializer);
  return body(own, graph.node(), llvm::map_to_vector(graph.output(), [](const auto &output) {
                return StringRef(output.name());
              }));
}

Values Importer::subgraph(const Node &node, StringRef name, mlir::ValueRange inputs,
                          size_t outputs) {
  const onnx::AttributeProto *attribute = node.attributes.lookup(name);
  require(node, attribute && attribute->has_g(), "lacks its " + name);
  const onnx::GraphProto &inner = attribute->g();
  require(node, inner.input_size() == std::ssize(inputs) && size_t(inner.output_size()) == outputs,
          "needs a " + name + " with " + Twine(inputs.size()) + " inputs and " + Twine(outputs) +
              " outputs");
  Scope own{scope};
  for (auto [input, value] : llvm::zip(inner.input(), inputs))
    own.values[input.name()] = value;
  mlir::Location location = builder.getLoc();
  Values results = graph(inner, own);
  builder.setLoc(location);
  return results;
}

Values Importer::callFunction(const Node &node, const onnx::FunctionProto &function) {
  require(node, std::ssize(node.inputs) <= function.input_size(), "has too many inputs");
  Frame callee{opsetsOf(function.opset_import()), node.attributes, builder.getLoc()};
  for (const auto &[domain, opset] : frame->opsets)
    callee.opsets.try_emplace(domain, opset);
  for (const onnx::AttributeProto &fallback : function.attribute_proto())
    callee.attributes.try_emplace(fallback.name(), &fallback);
  Scope own;
  for (auto [index, name] : llvm::enumerate(function.input()))
    own.values[name] = index < node.inputs.size() ? node.inputs[index] : builder.none();
  SaveAndRestore<const Frame *> inside(frame, &callee);
  return body(own, function.node(), llvm::to_vector_of<StringRef>(function.output()));
}

Node Importer::resolve(const onnx::NodeProto &proto) {
  StringRef domain = plainDomain(proto.domain());
  Node node{.proto = proto,
            .domain = domain,
            .opset = frame->opsets.lookup(domain),
            .outputs = static_cast<size_t>(proto.output_size())};
  for (const std::string &name : proto.input())
    node.inputs.push_back(name.empty() ? builder.none() : lookUp(name));
  while (node.outputs > 0 && proto.output(static_cast<int>(node.outputs) - 1).empty())
    --node.outputs;
  for (const onnx::AttributeProto &attribute : proto.attribute())
    if (const onnx::AttributeProto *given =
            attribute.ref_attr_name().empty() ? &attribute
                                              : frame->attributes.lookup(attribute.ref_attr_name()))
      node.attributes[attribute.name()] = given;
  return node;
}

mlir::Value Importer::lookUp(StringRef name) {
  for (const Scope *level = scope; level; level = level->outer)
    if (auto found = level->values.find(name); found != level->values.end()) {
      if (const auto *value = std::get_if<mlir::Value>(&found->second))
        return *value;
      const auto *dense = std::get_if<const onnx::TensorProto *>(&found->second);
      return dense ? tensor(**dense) : unsupported("a sparse initializer");
    }
  throw BadFile("is damaged: nothing defines the value '" + name + "'");
}

/// A file has no lines, so a node's number in its graph stands for one.
mlir::Location Importer::locationOf(const onnx::NodeProto &proto, int index) {
  constexpr size_t kMaxLineBytes = 1000;
  std::string text = llvm::join(proto.output(), ", ") + " = " + proto.op_type() + "(" +
                     llvm::join(proto.input(), ", ") + ")";
  if (!proto.name().empty())
    text += "  # " + proto.name();
  mlir::Location location = sourceLine(context, path, index + 1, 1, text.substr(0, kMaxLineBytes));
  std::optional<mlir::Location> caller = frame->caller;
  for (const onnx::StringStringEntryProto &entry : proto.metadata_props())
    if (!caller && entry.key() == "pkg.torch.onnx.stack_trace")
      caller = pythonStack(context, entry.value());
  return caller ? mlir::CallSiteLoc::get(location, *caller) : location;
}

void Importer::require(const Node &node, bool holds, const Twine &problem) const {
  if (!holds)
    throw BadFile("is damaged: the " + node.proto.op_type() + " node that gives '" +
                  llvm::join(node.proto.output(), ", ") + "' " + problem);
}

} // namespace quench::onnx_file
