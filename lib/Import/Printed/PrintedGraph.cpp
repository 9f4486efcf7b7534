#include "lib/Import/Printed/PrintedGraph.h"

#include "lib/Import/Printed/Importer.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace quench {

static ImportedModel importFrom(MLIRContext *context, const printed::Text &text, StringRef start,
                                const ImportOptions &options) {
  Weights weights;
  if (!options.weights.empty())
    if (llvm::Error error = readWeights(options.weights).moveInto(weights))
      return importFailure(context, llvm::toString(std::move(error)));
  ImportedModel model{.kind = ImportedModel::Printed};
  try {
    printed::Graph graph = printed::parseGraph(start);
    printed::Importer(context, text, graph, weights, model)
        .run(options.weights, options.typedArguments);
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
