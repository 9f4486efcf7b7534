// Finds what goes around a loop: its own values, and the cells that its body changes.
//
// The body is rewritten until that stops growing. The calls of a model are such a loop too, around
// which the state goes.
#pragma once

#include "conversions/NdToPlain/Rewriter.h"

namespace quench::plain {

class Loop {
public:
  Loop(Rewriter &rewriter, mlir::Operation *op, llvm::ArrayRef<Ref> initial);

  /// Starts a body in a new block, whose last arguments are what is carried. Gives the loop's own
  /// values.
  Refs enter(mlir::TypeRange leading);
  /// Unpacks a bundle within the body. That changes no cell.
  Refs receive(const Bundle &bundle, mlir::ValueRange values);
  /// Ends a body with the values for the next round. Gives what to yield.
  Values close(llvm::ArrayRef<Ref> next);
  /// Whether the bodies since the last call have shown more than was carried, and must be dropped.
  bool mustRepeat();

  /// The values that enter the first round.
  Values start() { return r.pack(carried, initial); }
  /// Goes on after the loop.
  Refs leave(const Bundle &bundle, mlir::ValueRange results);

  Bundle carried;
  unsigned since; ///< What was made up to this time lies outside.

private:
  void noteChanges();
  void applyWrites();
  void carry(Cell *cell, const Form &form);

  Rewriter &r;
  mlir::Operation *op;
  Refs initial;
  mlir::OpBuilder::InsertPoint outside;
  Heap::Mark before, within;
  size_t conflicts, refusals;
  int attempts = 0;
  llvm::MapVector<Cell *, Heap::Write> writes;

  /// What the latest bodies have shown.
  std::vector<Form> nextForms;
  llvm::SetVector<Cell *> changed;
  llvm::DenseMap<Cell *, Form> nextCells;
  llvm::MapVector<Cell *, Heap::Write> nextWrites;
};

} // namespace quench::plain
