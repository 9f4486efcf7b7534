// Emits the code for one gradient: it walks back from a request, through all that ran before it.
//
// The gradient that has reached a tensor so far is a value, and so fuses like any other. A branch
// becomes a branch and a loop a loop. For a tensor that is taken out of a container, the gradient
// waits in a table under the tensor's handle, until the walk reaches the operation that put it in.
#pragma once

#include "conversions/Differentiate/Preparation.h"
#include "conversions/Differentiate/Rules.h"
#include "dialects/autograd/Analysis/Activity.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace quench::autograd {

class Sweep {
public:
  /// `pinned` gains the tensors that are recognised at run time, and so need a lasting handle.
  Sweep(evaluation::Evaluator &evaluator, Rules &rules, Sharing &sharing, Activity &activity,
        const Gates &gates, RequestOp request, llvm::SetVector<mlir::Value> &pinned)
      : e(evaluator), b(evaluator.builder), rules(rules), sharing(sharing), activity(activity),
        gates(gates), request(request), pinned(pinned) {}

  /// Gives the gradient of each input.
  llvm::SmallVector<Adjoint> run(llvm::ArrayRef<mlir::Value> inputs);

private:
  using Adjoints = llvm::MapVector<mlir::Value, Adjoint>;

  //===-- Sweep.cpp ---------------------------------------------------------------------------===//

  void add(mlir::Value tensor, Adjoint adjoint);
  void add(mlir::OpOperand &use, Adjoint adjoint);
  /// Absent unless the operand required a gradient at the time of this use.
  Adjoint gated(mlir::OpOperand &use, Adjoint adjoint);
  std::optional<Adjoint> take(mlir::Value tensor);
  Adjoint orAbsent(std::optional<Adjoint> adjoint, mlir::Value tensor);
  void refuse(mlir::Operation *op, const llvm::Twine &reason, const llvm::Twine &advice = "");
  /// The tensor as `op` saw or made it: a copy from then, if it may have been overwritten since.
  mlir::Value kept(mlir::Value tensor, mlir::Operation *op);

  void reverseBefore(mlir::Operation *end);
  void reverse(mlir::Operation *op);
  void reverseCustom(CustomOp op);
  /// For one of an earlier iteration, which has not been answered yet.
  void reverseRequest(RequestOp op);
  void unpackSaved(SaveOp save);
  /// Takes the gradient of a tensor at its definition.
  std::optional<Adjoint> finish(mlir::Value tensor);
  void offer(mlir::Value tensor, Adjoint adjoint);
  void deposit(mlir::Value fetched, Adjoint adjoint);

  //===-- SweepWrites.cpp ---------------------------------------------------------------------===//

  bool isActiveWrite(mlir::Operation *op);
  bool mayPassOver(mlir::Value alias);
  /// Reverses a read of a part, if a tensor that it is a part of has a gradient already.
  bool addToPart(mlir::Operation *read, Adjoint adjoint);
  void gatherViews(mlir::Value base);
  void gatherAliases(mlir::Operation *write);
  void reverseWrite(mlir::Operation *write);
  /// Whether it may change the input, though the walk has not taken that one's gradient there.
  bool mayOutdate(mlir::Operation *write, mlir::Value input);
  void guardInputs(llvm::ArrayRef<mlir::Operation *> writes, llvm::ArrayRef<mlir::Value> inputs,
                   llvm::ArrayRef<Adjoint> gradients);

  //===-- SweepRegions.cpp --------------------------------------------------------------------===//

  /// Whether a gradient has reached what the write may change.
  bool awaits(mlir::Operation *write);
  bool needsReversal(mlir::Operation *op);
  mlir::Value newTape(mlir::Operation *op);
  void appendPair(llvm::SmallVectorImpl<mlir::Value> &values, std::optional<Adjoint> adjoint,
                  mlir::Value tensor);
  void reverseBranch(mlir::scf::IfOp op);
  llvm::SetVector<mlir::Value> outerTensorsOf(mlir::Operation *loop);
  /// The last two are for a loop around the request. The last stops when no variable has a
  /// gradient.
  enum class Iterations { All, Earlier, EarlierAsNeeded };
  void reverseLoop(mlir::Operation *op, const Loop &loop, Iterations which = Iterations::All);

  //===-- SweepIterations.cpp -----------------------------------------------------------------===//

  /// Whether a later iteration may take the boxed tensor out again, and have sent it a gradient.
  bool mayBeFetchedLater(rt::BoxOp box, mlir::Operation *loop);
  bool reachesBackThroughMemory(mlir::Operation *loop);
  bool feedsAnother(const Loop &loop, size_t index);
  bool isMadeInside(mlir::Value tensor, mlir::Operation *loop);
  /// Whether no earlier iteration leads from one of the inputs to another awaited variable.
  bool endsAtVariables(const Loop &loop, llvm::ArrayRef<size_t> awaited,
                       llvm::ArrayRef<mlir::Value> inputs);
  /// For a gradient that has the tensor's sizes only if the condition holds.
  Adjoint onlyIf(mlir::Value condition, Adjoint adjoint, mlir::Value tensor);
  /// For a loop around the request, at the start of the current iteration.
  void leaveLoop(mlir::Operation *op, const Loop &loop);

  evaluation::Evaluator &e;
  mlir::ImplicitLocOpBuilder &b;
  Rules &rules;
  Sharing &sharing;
  Activity &activity;
  const Gates &gates;
  RequestOp request;
  llvm::SetVector<mlir::Value> &pinned;

  Adjoints pending;
  /// The inputs whose definition is known, with their gradients once they are complete.
  llvm::MapVector<mlir::Value, std::optional<Adjoint>> certain;
  /// The others, with their boxes. Their gradients gather in the table.
  llvm::MapVector<mlir::Value, mlir::Value> chosen;
  mlir::Value table;
  llvm::DenseSet<int32_t> depositedDetails;
  llvm::DenseSet<mlir::Value> deposited;
  llvm::DenseSet<mlir::Value> offered; ///< At their last write, and so not again at their making.
  /// Where the gradient of an input, or of what one may be, has been taken.
  llvm::DenseMap<mlir::Value, mlir::Operation *> lastWrites;
  bool checksSavedTensors = true;
  int depth = 0; ///< Of reversed branches and loops.
};

} // namespace quench::autograd
