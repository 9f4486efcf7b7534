#include "lib/Driver/ReadModel.h"

#include "lib/Import/Import.h"
#include "lib/OperatorCompiler/OperatorLibrary.h"
#include "lib/Support/Process/Progress.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace quench {

ImportedModel readModel(MLIRContext *context, StringRef path, ArrayRef<std::string> operatorFiles,
                        ImportOptions options) {
  showProgress("reading the model");
  auto done = llvm::make_scope_exit([] { showProgress(""); });
  if (operatorFiles.empty())
    return importModel(context, path, options);
  OwningOpRef<ModuleOp> operators = readUsersOperators(context, operatorFiles);
  if (!operators)
    return {};
  options.usersOperators = *operators;
  ImportedModel model = importModel(context, path, options);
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
