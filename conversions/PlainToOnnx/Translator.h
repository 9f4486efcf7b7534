// Translates a plain function into a graph. Broadcasts are put off, as most operators make them.
#pragma once

#include "conversions/PlainToOnnx/Graph.h"
#include "dialects/plain/IR/Plain.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace quench::onnx_exit {

/// How much of a dimension a wire has.
enum class Extent { One, OneOrAll, All };

struct Operand {
  Wire wire;
  llvm::SmallVector<Extent> extents;
  size_t omitted = 0; ///< The wire lacks this many leading dimensions.
};

class Translator {
public:
  using Value = mlir::Value;

  explicit Translator(GraphBuilder &builder) : g(builder) {}

  //===-- Control.cpp
  //---------------------------------------------------------------------------===//

  /// Gives the terminator's operands.
  Wires run(mlir::Block &block, llvm::ArrayRef<Wire> arguments);
  void check(Wire holds, llvm::StringRef message) { checks.push_back({holds, message.str()}); }
  /// Makes the nodes that fail for the checks so far. Their result is 1; null if there are none.
  Wire finishChecks();

  /// `body` takes the round's number and the carried values. It gives whether to go on, and the
  /// values for the next round. Either the count or the condition may be null.
  Wires loop(Wire count, Wire condition, std::vector<Port> carried,
             llvm::function_ref<Wires(Wire, llvm::ArrayRef<Wire>)> body);

  //===-- Tensors.cpp
  //---------------------------------------------------------------------------===//

  /// With all its dimensions, and all of each from this one on.
  Wire whole(Value value, size_t from = 0);
  Wire size(Value tensor, int64_t dimension);
  Wire sizeOfWire(Wire tensor, int64_t dimension);

  GraphBuilder &g;
  bool hasFailed = false;

private:
  void bind(Value value, Wire wire);
  Wires wholes(mlir::ValueRange values);
  Wires sizes(Value tensor);
  Wires branch(Wire condition, llvm::function_ref<Wires(bool)> side);
  Wires translate(mlir::arith::SelectOp op);
  Wires translate(mlir::scf::IfOp op);
  Wires translate(mlir::scf::ForOp op);
  Wires translate(mlir::scf::WhileOp op);
  Wires translate(plain::OperatorOp op);
  /// Its wire is null if ONNX has no form for the operation.
  Operand translateTensor(mlir::Operation *op);

  Operand arranged(const Operand &source, llvm::ArrayRef<int64_t> dimensions, size_t rank);
  Operand map(nd::MapOp op);
  Operand reduce(nd::ReduceOp op);
  Operand contract(nd::ContractOp op);
  Wire filled(Value number, mlir::Type element);
  Wire pad(nd::PadOp op);
  Wire slice(plain::SliceOp op);
  Wire insert(plain::InsertOp op);
  Wire scatter(plain::ScatterOp op);
  Wire load(nd::LoadOp op);

  /// A condition with its message, or the result of a subgraph's checks with none.
  struct Check {
    Wire wire;
    std::string message;
  };
  std::vector<Check> checks;
  /// True wherever the current subgraph runs, which no runtime can tell while it loads the file.
  Wire isReached = nullptr;
  llvm::DenseMap<Value, Operand> operands;
};

/// For a number, that of a tensor of rank 0.
Port portOf(Wire wire, mlir::Type type);

} // namespace quench::onnx_exit
