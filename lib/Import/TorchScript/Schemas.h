// What only LibTorch can tell about a printed or exported node. Its headers stay behind this one.
#pragma once

#include "lib/Import/Printed/Graph.h"

namespace quench {

struct Overload {
  std::string name; ///< As in aten::add.Tensor.
  /// For the last arguments, which the version that printed the node did not have yet.
  std::vector<std::pair<mlir::Attribute, mlir::Type>> defaults;
  bool writes;
};

struct Schema {
  struct Parameter {
    std::string name;
    mlir::Type type;
    int length; ///< Of a list for which one number may stand, as in `int[2]`.
    std::pair<mlir::Attribute, mlir::Type> fallback; ///< Null without a default.
  };

  std::string name; ///< As in aten::add.Tensor.
  std::vector<Parameter> parameters;
  std::vector<mlir::Type> results;
  bool autocastsOnCpu = false, autocastsOnGpu = false;
};

std::optional<Schema> findSchema(mlir::MLIRContext *context, llvm::StringRef kind,
                                 llvm::StringRef overload);

bool hasSchemas(llvm::StringRef kind);

/// Print leaves out the overload's name, so the types choose it, as they do in LibTorch.
std::optional<Overload> findOverload(mlir::MLIRContext *context, llvm::StringRef kind,
                                     llvm::ArrayRef<const printed::Type *> operands,
                                     size_t results);

/// Gives null if there is no such device.
mlir::Attribute deviceNamed(mlir::MLIRContext *context, const std::string &name);

} // namespace quench
