#include "conversions/TsToNd/Evaluator/MissingOperators.h"

#include <fmt/format.h>

using namespace mlir;

namespace quench::evaluation {

/// A file cannot name a class, nor LibTorch's types that the compiler does not know.
static bool canBeSpelled(Type type) {
  return !type.walk([](Type part) {
                return isa<ts::OpaqueType, ts::ObjectType>(part) ? WalkResult::interrupt()
                                                                 : WalkResult::advance();
              })
              .wasInterrupted();
}

std::string adviceOnDefining(ts::OperatorCallOp call) {
  auto [space, name] = call.getCallee().split('.').first.split("::");
  // What is missing in `prim` is part of the language, such as calls in other processes.
  if (name.empty() || space == "prim" || !llvm::all_of(call.getOperandTypes(), canBeSpelled) ||
      !llvm::all_of(call.getResultTypes(), canBeSpelled))
    return "";
  return fmt::format("define {}__{} in TorchScript, and pass the file with --ops", space.str(),
                     name.str());
}

} // namespace quench::evaluation
