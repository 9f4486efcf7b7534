// What `quench inspect` tells of a model that is not compiled yet.
#pragma once

#include "lib/Driver/Compile.h"
#include "lib/Import/Builder/ImportedModel.h"

#include "llvm/Support/JSON.h"

namespace quench {

namespace evaluation {
class Library;
} // namespace evaluation

/// docs/reference/commands.md lists the keys. Gives nothing after a diagnostic. `use` gets the
/// model once it has been described, and may change it.
std::optional<llvm::json::Object>
summarize(const Compilation &job,
          llvm::function_ref<void(ImportedModel &, evaluation::Library &)> use = nullptr);

/// A JSON string must be UTF-8.
std::string utf8(llvm::StringRef text);

/// The calls that neither the library nor `--ops` defines, whether they are reached or not.
std::vector<Remark> unsupportedCalls(mlir::ModuleOp module, evaluation::Library &library);

} // namespace quench
