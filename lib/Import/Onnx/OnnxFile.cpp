#include "lib/Import/Onnx/OnnxFile.h"

#include "lib/Formats/BadFile.h"
#include "lib/Import/Onnx/Importer.h"

using llvm::StringRef;

namespace quench {

static onnx::ModelProto parse(StringRef bytes) {
  if (bytes.size() > INT_MAX)
    throw BadFile("has more than the 2 GiB that an ONNX file can have; save its weights as "
                  "external data");
  onnx::ModelProto file;
  if (!file.ParseFromString(std::string_view(bytes)) || !file.has_graph())
    throw BadFile(kCutOff);
  return file;
}

ImportedModel importOnnxFile(mlir::MLIRContext *context, StringRef path, StringRef bytes) {
  return onnx_file::Importer(context, path, parse(bytes)).run();
}

static void
visitTensors(const onnx::GraphProto &graph,
             llvm::function_ref<void(const std::string &, const onnx::TensorProto &)> visit) {
  for (const onnx::TensorProto &initializer : graph.initializer())
    visit(initializer.name(), initializer);
  for (const onnx::NodeProto &node : graph.node())
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        visitTensors(attribute.g(), visit);
      else if (node.op_type() == "Constant" && node.output_size() == 1)
        visit(node.output(0), attribute.t());
}

Weights readOnnxTensors(StringRef path, StringRef bytes,
                        llvm::function_ref<bool(StringRef)> isWanted,
                        std::vector<std::string> &otherFiles) {
  onnx::ModelProto file = parse(bytes);
  onnx_file::Tensors tensors(path);
  Weights weights;
  visitTensors(file.graph(), [&](const std::string &name, const onnx::TensorProto &tensor) {
    if (isWanted(name) && onnx_file::dtypeOfCode(tensor.data_type()))
      weights[name] = tensors.read(tensor);
  });
  otherFiles = tensors.externalFiles();
  return weights;
}

} // namespace quench
