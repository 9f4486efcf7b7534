#include "lib/Import/Builder/ImportedModel.h"

using namespace mlir;

namespace quench {

void Remark::emit(DiagnosticSeverity severity) const {
  InFlightDiagnostic diagnostic = location->getContext()->getDiagEngine().emit(location, severity);
  diagnostic << message;
  for (const std::string &note : notes)
    diagnostic.attachNote() << note;
}

LogicalResult ImportedModel::report(bool toCompile) const {
  if (!module)
    return failure();
  for (const Remark &warning : warnings)
    warning.emit(DiagnosticSeverity::Warning);
  ArrayRef<Remark> errors = cutOff      ? ArrayRef(*cutOff)
                            : toCompile ? ArrayRef(gaps)
                                        : ArrayRef<Remark>();
  for (const Remark &error : errors)
    error.emit(DiagnosticSeverity::Error);
  return success(errors.empty());
}

ImportedModel importFailure(MLIRContext *context, const Twine &message) {
  emitError(UnknownLoc::get(context), message);
  return {};
}

} // namespace quench
