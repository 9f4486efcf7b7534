// Partitions a module's tensors into groups, such that tensors of different groups never share
// memory. A container is in the group of what it holds.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace quench {

class AliasGroups {
public:
  using Group = const void *;

  explicit AliasGroups(mlir::ModuleOp module);

  Group of(mlir::Value value) const { return leader(value.getAsOpaquePointer()); }
  bool isWritten(mlir::Value value) const { return written.contains(of(value)); }
  bool isReturned(mlir::Value value) const { return returned.contains(of(value)); }
  /// Whether the value may share memory with an argument or the state.
  bool isOutside(mlir::Value value) const { return of(value) == leader(&kOutside); }
  /// Whether an argument or the state is written. A result may come back as an argument.
  bool writesOutside() const { return written.contains(leader(&kOutside)); }

private:
  static constexpr char kOutside = 0;

  Group leader(const void *member) const;
  void unite(const void *member, mlir::ValueRange values);
  void unitePairs(mlir::ValueRange a, mlir::ValueRange b);
  void visit(mlir::Operation *op);

  llvm::EquivalenceClasses<const void *> classes;
  llvm::DenseSet<Group> written, returned;
};

} // namespace quench
