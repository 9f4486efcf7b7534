#include "lib/Import/Printed/PrintedGraph.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/FileFormat.h"
#include "lib/Import/Onnx/OnnxFile.h"
#include "lib/Import/Printed/Importer.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace quench {

static Weights weightsFor(const printed::Graph &graph, StringRef path, ImportedModel &model) {
  if (path.empty())
    return {};
  std::unique_ptr<llvm::MemoryBuffer> file = mapFile(path);
  if (identifyFormat(file->getBuffer()) != FileFormat::Onnx)
    return parseWeights(file->getBuffer());
  llvm::StringSet<> names;
  printed::walk(graph.body, [&](const printed::Block &block) {
    for (const printed::Value &input : block.inputs)
      names.insert(input.name);
    for (const printed::Node &node : block.nodes)
      if (node.kind == "onnx::Constant" && node.attribute("value") && !node.outputs.empty())
        names.insert(node.outputs[0].name);
  });
  return readOnnxTensors(
      path, file->getBuffer(), [&](StringRef name) { return names.contains(name); },
      model.otherFiles);
}

static ImportedModel importFrom(MLIRContext *context, const printed::Text &text, StringRef start,
                                const ImportOptions &options) {
  ImportedModel model{.kind = ImportedModel::Printed};
  try {
    printed::Graph graph = printed::parseGraph(start);
    printed::Importer(context, text, graph, weightsFor(graph, options.weights, model), model)
        .run(options.weights, options.typedArguments);
  } catch (const BadFile &bad) {
    return importFailure(context, options.weights + " " + bad.what());
  } catch (const printed::Misprint &misprint) {
    emitError(text.location(context, misprint.place), misprint.message);
    return {};
  }
  if (model.module && !model.cutOff && failed(verify(*model.module)))
    return {};
  return model;
}

std::optional<ImportedModel> importPrintedGraph(MLIRContext *context, StringRef path,
                                                StringRef bytes, const ImportOptions &options) {
  constexpr size_t kMaxTextLength = 1 << 28;
  if (bytes.size() > kMaxTextLength)
    return importFailure(context, path + " is no archive, and a printed graph may have at most " +
                                      Twine(kMaxTextLength >> 20) + " MiB");
  printed::Text text(path, bytes);
  if (std::optional<StringRef> start = printed::findGraph(text.all()))
    return importFrom(context, text, *start, options);
  if (text.all().contains("= aten::") || text.all().contains("= onnx::"))
    return importFailure(context, path + " lacks the start of its graph: no line has `graph(%`");
  return std::nullopt;
}

} // namespace quench
