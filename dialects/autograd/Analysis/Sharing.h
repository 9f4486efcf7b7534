// Which values of a function may be the same tensor, and which may share memory.
//
// AliasGroups answers the second for a whole program at once. Gradients need to know it at each
// write, since a tensor that is written before it is stored or chosen shares nothing by then.
#pragma once

#include "dialects/autograd/IR/Autograd.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SetVector.h"

#include <map>

namespace quench::autograd {

/// An scf.for or scf.while as the evaluator emits them. The four ranges correspond.
struct Loop {
  static std::optional<Loop> of(mlir::Operation *op);

  mlir::Block *body;
  mlir::MutableArrayRef<mlir::OpOperand> initial, next;
  mlir::ValueRange arguments, results;
};

/// The operands among which a branch or a loop chooses, if it gives this value.
llvm::SmallVector<mlir::OpOperand *, 2> choicesOf(mlir::Value value);
/// Without the casts around it.
mlir::Value itself(mlir::Value tensor);
/// Whether the operation shows a complex tensor as its parts, or the other way round.
bool viewsParts(mlir::Operation *op);
bool isSurelyView(mlir::Operation *op);
/// The tensor whose `requires_grad` this one has as a view of it, also one made under no_grad.
mlir::Value viewedTensor(mlir::Value tensor);
/// The tensor that this is sure to be a view of, as far as gradients pass.
mlir::Value baseOf(mlir::Value tensor);
/// Whether the value is taken out of a container, a union or the state.
bool isFetched(mlir::Value value);
bool isInside(mlir::Value value, mlir::Operation *op);
mlir::Operation *outermostLoopAround(mlir::Operation *op);
/// Whether the block raises, so that nothing outside it sees what it has done.
bool isDeadEnd(mlir::Block &block);
/// By their order in the text. An operation comes before what it contains.
bool comesBefore(mlir::Operation *a, mlir::Operation *b);
/// Also by way of a loop around both, unless `renewed` is made anew in each of its iterations.
bool mayRunBefore(mlir::Operation *a, mlir::Operation *b, mlir::Value renewed = nullptr);
/// That of a QuenchValue for a tensor, and -1 for all else.
int32_t detailOf(mlir::Value value);

class Sharing {
public:
  /// Where tensors are made. Null stands for all that the caller or the state holds in containers.
  using Origins = llvm::SmallSetVector<mlir::Value, 2>;

  explicit Sharing(mlir::func::FuncOp function);

  /// The tensors that this one may be.
  const Origins &handles(mlir::Value tensor) { return origins(tensor, Handle); }
  /// Those whose memory it may show. Null then stands for all that containers hold.
  const Origins &memory(mlir::Value tensor, bool throughDetached) {
    return origins(tensor, throughDetached ? AnyMemory : Memory);
  }

  /// The boxes that may hold memory of this dtype by the time that `op` runs.
  llvm::SmallVector<rt::BoxOp> boxesBefore(mlir::Operation *op, mlir::Value like);
  /// Whether a container may reach the tensor's memory when `op` runs.
  bool isStored(mlir::Value tensor, mlir::Operation *op);
  bool mayOverlap(mlir::Value tensor, mlir::Operation *write);
  /// Whether the tensor, as `reader` sees it, may be overwritten before `later`.
  bool mayChange(mlir::Value tensor, mlir::Operation *reader, mlir::Operation *later);

private:
  enum Level { Handle, Memory, AnyMemory };
  const Origins &origins(mlir::Value tensor, Level level);

  std::vector<mlir::Operation *> writes;
  std::vector<rt::BoxOp> boxes;
  std::map<std::pair<void *, Level>, Origins> known;
};

} // namespace quench::autograd
