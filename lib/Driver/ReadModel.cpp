#include "lib/Driver/ReadModel.h"

#include "lib/Import/Printed/Importer.h"
#include "lib/Import/Reader.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace quench {

static ImportedModel fail(MLIRContext *context, const Twine &message) {
  emitError(UnknownLoc::get(context), message);
  return {};
}

static ImportedModel readPrinted(MLIRContext *context, const printed::Text &text, StringRef start,
                                 StringRef weightsPath, size_t typedArguments) {
  Weights weights;
  if (!weightsPath.empty())
    if (llvm::Error error = readWeights(weightsPath).moveInto(weights))
      return fail(context, llvm::toString(std::move(error)));
  ImportedModel model{.isPrinted = true};
  try {
    printed::Graph graph = printed::parseGraph(start);
    printed::Importer(context, text, graph, weights, model).run(weightsPath, typedArguments);
  } catch (const printed::Misprint &misprint) {
    emitError(text.location(context, misprint.place), misprint.message);
    return {};
  }
  if (model.module && !model.cutOff && failed(verify(*model.module)))
    return {};
  return model;
}

std::optional<ImportedModel> readPrintedGraph(MLIRContext *context, StringRef path, StringRef bytes,
                                              StringRef weights, size_t typedArguments) {
  constexpr size_t kMaxTextLength = 1 << 28;
  if (bytes.size() > kMaxTextLength)
    return fail(context, path + " is no archive, and a printed graph may have at most " +
                             Twine(kMaxTextLength >> 20) + " MiB");
  printed::Text text(path, bytes);
  if (std::optional<StringRef> start = printed::findGraph(text.all()))
    return readPrinted(context, text, *start, weights, typedArguments);
  if (text.all().contains("= aten::") || text.all().contains("= onnx::"))
    return fail(context, path + " lacks the start of its graph: no line has `graph(%`");
  return std::nullopt;
}

static ImportedModel readFile(MLIRContext *context, StringRef path, StringRef weights,
                              size_t typedArguments, ModuleOp usersOperators, DeadCode deadCode) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    return fail(context, path + " cannot be read: " + file.getError().message());
  StringRef bytes = (*file)->getBuffer();
  if (!bytes.starts_with("PK\3\4") && !bytes.starts_with("\x80"))
    if (auto model = readPrintedGraph(context, path, bytes, weights, typedArguments))
      return std::move(*model);
  ImportedModel model;
  model.module = readArchive(context, path, *model.parameters, usersOperators, deadCode);
  if (model.module && !weights.empty())
    return fail(context, path + " is an archive, which has its own weights; leave out --weights");
  return model;
}

ImportedModel readModel(MLIRContext *context, StringRef path, StringRef weights,
                        size_t typedArguments, ArrayRef<std::string> operatorFiles,
                        DeadCode deadCode) {
  if (operatorFiles.empty())
    return readFile(context, path, weights, typedArguments, nullptr, deadCode);
  OwningOpRef<ModuleOp> operators = readUsersOperators(context, operatorFiles);
  if (!operators)
    return {};
  ImportedModel model = readFile(context, path, weights, typedArguments, *operators, deadCode);
  if (model.module) {
    Block *body = model.module->getBody();
    body->getOperations().splice(body->end(), operators->getBody()->getOperations());
    for (NamedAttribute table : operators.get()->getAttrs())
      model.module.get()->setAttr(table.getName(), table.getValue());
    if (failed(checkUsersOperators(*model.module)))
      return {};
  }
  return model;
}

} // namespace quench
