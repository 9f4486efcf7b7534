// Replaces nd's operations by allocations and kernel launches. Views leave no code: they become
// offsets and strides, and get a handle only if they are passed on.
#pragma once

#include "conversions/NdToLinalg/Terms.h"
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "lib/Abi/Layout.h"
#include "lib/Support/Target.h"

#include <map>

namespace quench::lowering {

class Lowering {
public:
  Lowering(mlir::ModuleOp module, const Target &target);
  void run();

private:
  /// A stage without a target yet, over the dimensions of the tensor that it computes.
  struct Expression {
    LoopNest nest;
    nd::ContractOp matmul;
    Access inMatmul; ///< Of the matmul's result.
    std::map<mlir::Operation *, std::vector<std::pair<Access, size_t>>> computed;
  };

  //===-- NdToLinalg.cpp: the walk, and aliases -----------------------------------------------===//

  void lower(mlir::Operation *op);
  void adopt(mlir::Value handle);
  Polynomials polynomials(mlir::ValueRange values);
  Polynomials sizesOf(mlir::Value tensor);
  mlir::Value handleOf(mlir::Value tensor);
  mlir::Value boxOf(mlir::Value tensor);
  void lowerView(nd::ViewOp op);
  void forward(mlir::Value source, mlir::Value result);
  bool hasDynamicStrides(const Strided &tensor) const;
  void lowerContiguous(nd::ContiguousOp op);
  void lowerReshape(nd::ReshapeOp op);
  void lowerDeviceCall(nd::DeviceCallOp op);
  void lowerElementAccess(mlir::Operation *op, mlir::ValueRange indices);
  /// Calls a service that takes tensors, then integers, and gives a tensor like `result`.
  Strided callService(llvm::StringRef name, mlir::ValueRange tensors,
                      llvm::ArrayRef<Polynomial> integers, mlir::Value result);
  Strided opened(mlir::Value handle, Polynomials sizes);
  Strided allocate(mlir::Type element, const Polynomials &sizes,
                   llvm::ArrayRef<unsigned> order = {});
  nd::MapOp likeThatLaysOut(mlir::Operation *op) const;
  Strided allocateResult(mlir::Operation *op);

  //===-- Roots.cpp: kernels ------------------------------------------------------------------===//

  size_t express(mlir::Value tensor, const Access &access, Expression &expression);
  size_t expressComputed(mlir::Operation *op, const Access &access, Expression &expression);
  size_t expressTaps(nd::ReduceOp op, const Access &access, Expression &expression);
  Expression expressionOf(mlir::Value tensor);
  static Expression loadOf(const Strided &source, const Access &access, Polynomials sizes);
  void write(Expression expression, mlir::Value target, const Linear &address);
  void addStage(LoopNest &nest, kernel::StageKind kind,
                llvm::function_ref<void(kernel::Stage &)> arrange);
  void fill(mlir::Value number, const Strided &target);
  void lowerNewTensor(mlir::Operation *op);
  bool reuseOperand(mlir::Operation *copy);
  void lowerReduce(nd::ReduceOp op);
  void lowerConcat(nd::ConcatOp op);
  void lowerStack(nd::ConcatOp op);
  void lowerPad(nd::PadOp op);
  /// Writes the expression into `rest` at these starts, and the value around it.
  void writePadded(Expression expression, mlir::Value value, llvm::ArrayRef<Polynomial> starts,
                   Strided rest);
  void lowerCopy(nd::CopyOp op);
  void refuseOverlap(const Strided &target);
  void refuseLongLoop(const Polynomial &count);
  void raiseIf(mlir::Value condition, llvm::StringRef message);

  //===-- Indexed.cpp -------------------------------------------------------------------------===//

  /// The index as a function of the loops, if it is a view of an iota.
  std::optional<Linear> counterOf(mlir::Value index, const Access &access);
  /// The Gather of these elements. If some indices count, its last operand is their sum.
  Term expressIndexed(mlir::Value tensor, mlir::ValueRange indices, const Access &access,
                      Expression &expression);
  void lowerScatter(nd::ScatterOp op);

  //===-- Matmuls.cpp -------------------------------------------------------------------------===//

  void writeMatmul(Expression expression);

  //===-- Bands.cpp ---------------------------------------------------------------------------===//

  void deferPad(nd::PadOp op);
  /// Has the stage read a banded nd.pad from scratch, if it reads one. A matmul can do so only in
  /// its `left` operand. `loops` may be cut into bands, from the first on.
  void inBands(LoopNest &nest, Strided *left, const Order &loops,
               llvm::function_ref<void()> writeStage);
  /// These give a banded nd.pad memory after all.
  void storePadding(mlir::Value &tensor, Linear &address);
  void storePaddings(LoopNest &nest, mlir::Value except = nullptr);

  mlir::ModuleOp module;
  Cpu cpu; ///< The widest.
  bool onGpu;
  Elements::Storage storage;
  const AliasGroups groups;
  const ObservedStrides observed;
  mlir::ImplicitLocOpBuilder b;
  Symbols symbols;

  llvm::DenseMap<mlir::Value, Strided> memory;
  llvm::DenseSet<mlir::Value> whole; ///< Tensors whose handle describes them, and not a base.
  llvm::DenseSet<Polynomial::Symbol> readStrides; ///< Those that were read from handles.
  /// The symbols for the strides of each banded nd.pad.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Polynomial::Symbol>> paddings;
  mlir::Block *bandBlock = nullptr; ///< Takes the stages, which otherwise get a launch each.
  mlir::Attribute partOf;           ///< For the stages that are added now.
};

} // namespace quench::lowering
