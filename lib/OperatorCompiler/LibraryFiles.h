// Reads the files of the operator library, and resolves their imports.
#pragma once

#include "lib/OperatorCompiler/PythonDefinitions.h"

#include "llvm/ADT/StringMap.h"

#include <memory>

namespace quench::python {

/// The files that declare the primitives and the decorators.
constexpr llvm::StringLiteral kPrimitives = "core.nd", kRoles = "core.roles", kTags = "core.tags";

struct LibraryFile;

/// What a name means in a file.
struct Binding {
  const LibraryFile *file = nullptr; ///< Null for a name from Python or PyTorch.
  StringRef member;                  ///< Empty for the file itself.

  /// As in core.promotion.converted.
  std::string symbol() const;
};

struct Decorator {
  Tokens tokens; ///< After the `@`.
  Function function;
};

struct LibraryFile {
  /// The path is relative to the library's folder.
  LibraryFile(StringRef path, StringRef bytes);

  /// Gives no lines if the file defines no such function.
  Function function(StringRef name) const;
  bool declaresDecorators() const { return module == kRoles || module == kTags; }

  std::string module; ///< As in core.promotion.
  Text text;
  std::vector<Function> functions;
  std::vector<Decorator> decorators;
  llvm::StringMap<Binding> scope; ///< What it defines or imports.
};

using LibraryFiles = std::vector<std::unique_ptr<LibraryFile>>;

inline StringRef nameOf(Function function) { return function[0].tokens[1]; }

/// Every Python file in and below the folder, each after those that it imports. Throws.
LibraryFiles readLibraryFiles(StringRef folder);

} // namespace quench::python
