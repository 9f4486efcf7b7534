// How a location records the model's source, and how that is shown to users.
//
// One line is a NameLoc that holds the line's text around a FileLineColLoc, because the file is
// seldom on this machine. A stack of calls is a chain of CallSiteLocs.
#pragma once

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Location.h"

namespace quench {

mlir::Location sourceLine(mlir::MLIRContext *context, llvm::StringRef file, unsigned line,
                          unsigned column, llvm::StringRef text);

/// The lines of a run-time error, innermost first, each as "\n  at file:line: text".
std::string traceback(mlir::Location location);

/// What is left without `-g`: each file's base name and line. PyTorch's own lines say that they
/// are.
mlir::Location withoutSource(mlir::Location location);
void removeSource(mlir::Operation *root);

/// Whether a line of a traceback, with or without its source, is in one of PyTorch's layers.
bool isInPyTorch(llvm::StringRef line);

/// Prints the message, the line with a caret under it, the callers, and the notes.
void printDiagnostic(llvm::raw_ostream &stream, mlir::Diagnostic &diagnostic);

} // namespace quench
