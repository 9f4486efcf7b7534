// Writes files so that a failure or a signal leaves neither half a file nor a damaged earlier one.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace quench {

/// Has `produce` make a temporary file beside `path`, which then takes its place.
llvm::Error replaceFile(llvm::StringRef path,
                        llvm::function_ref<llvm::Error(llvm::StringRef temporary)> produce);

/// The same for what is written to a stream. The path "-" means standard output.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<llvm::Error(llvm::raw_pwrite_stream &)> write);

} // namespace quench
