// Writes files so that a failure or a signal leaves neither half a file nor a damaged earlier one.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace quench {

/// Has `produce` make a temporary file beside `path`, which then takes its place.
llvm::Error replaceFile(llvm::StringRef path,
                        llvm::function_ref<llvm::Error(llvm::StringRef temporary)> produce);

/// The same for what is written to a stream. The path "-" means standard output.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<llvm::Error(llvm::raw_pwrite_stream &)> write);

llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents);

/// The first line of a text that the compiler may write over, after the start of a comment.
constexpr llvm::StringLiteral kGeneratedMark =
    "Written by Quench, which will overwrite any changes.";

/// Writes a file, and beside it texts whose suffixes take the place of its own. None replaces an
/// earlier one until all are written, and a text never replaces one without the mark.
struct Companion {
  llvm::StringRef suffix;
  std::string text;
};
llvm::Error writeWithCompanions(llvm::StringRef path, llvm::ArrayRef<Companion> companions,
                                llvm::function_ref<llvm::Error(llvm::raw_pwrite_stream &)> write);

llvm::Expected<std::string> readFile(llvm::StringRef path);

} // namespace quench
