// Replaces nd's operations by allocations and kernel launches. Views leave no code: they become
// offsets and strides, and get a handle only if they are passed on.
#pragma once

#include "conversions/NdToLinalg/FusionPlan.h"
#include "conversions/NdToLinalg/Kernels.h"
#include "lib/Support/Cpu.h"

#include <map>

namespace quench::lowering {

class Lowering {
public:
  Lowering(mlir::ModuleOp module, Cpu cpu, bool fuse);
  void run();

private:
  /// What an open size counts as when loops are put in order.
  static constexpr int64_t kGuessedSize = 8;

  /// A kernel without a target yet, over the dimensions of the tensor that it computes.
  struct Expression {
    Kernel kernel;
    nd::ContractOp contraction;
    Access product; ///< Of the contraction's result.
    std::map<mlir::Operation *, std::vector<std::pair<Access, size_t>>> computed;
  };

  //===-- NdToLinalg.cpp: the walk, and aliases -----------------------------------------------===//

  void lower(mlir::Operation *op);
  void launchPending();
  void adopt(mlir::Value handle);
  Polynomials polynomials(mlir::ValueRange values);
  Polynomials sizesOf(mlir::Value tensor);
  mlir::Value handleOf(mlir::Value tensor);
  mlir::Value boxOf(mlir::Value tensor);
  void lowerView(nd::ViewOp op);
  void forward(mlir::Value source, mlir::Value result);
  bool hasOpenStrides(const Strided &tensor) const;
  void lowerContiguous(nd::ContiguousOp op);
  void lowerReshape(nd::ReshapeOp op);
  void lowerDeviceCall(nd::DeviceCallOp op);
  void lowerElementAccess(mlir::Operation *op, mlir::ValueRange indices);
  /// Calls a service that takes tensors, then integers, and gives a tensor like `result`.
  Strided callService(llvm::StringRef name, mlir::ValueRange tensors,
                      llvm::ArrayRef<Polynomial> integers, mlir::Value result);
  Strided opened(mlir::Value handle, Polynomials sizes);

  //===-- Roots.cpp: kernels ------------------------------------------------------------------===//

  size_t express(mlir::Value tensor, const Access &access, Expression &expression);
  size_t expressComputed(mlir::Operation *op, const Access &access, Expression &expression);
  size_t expressTaps(nd::ReduceOp op, const Access &access, Expression &expression);
  Expression expressionOf(mlir::Value tensor);
  static Expression loadOf(const Strided &source, const Access &access, Polynomials sizes);
  void write(Expression expression, mlir::Value target, const Linear &place);
  void fill(mlir::Value number, const Strided &target);
  void lowerFresh(mlir::Operation *op);
  bool reuseOperand(mlir::Operation *copy);
  /// Reduces the loops after the first `rank`. `resultIn` gives memory for an order of those.
  void reduce(Expression expression, nd::Reduction reduction, int64_t rank,
              llvm::function_ref<Strided(const Order &)> resultIn);
  void lowerConcat(nd::ConcatOp op);
  void lowerStack(nd::ConcatOp op);
  bool extendsInLoop(nd::ConcatOp op) const;
  void lowerPad(nd::PadOp op);
  void lowerCopy(nd::CopyOp op);
  void refuseOverlap(const Strided &target);
  void refuseLongLoop(const Polynomial &count);
  void raiseIf(mlir::Value condition, llvm::StringRef message);

  //===-- Indexed.cpp -------------------------------------------------------------------------===//

  /// The index as a function of the loops, if it is a view of an iota.
  std::optional<Linear> counterOf(mlir::Value index, const Access &access);
  /// The Gather of these elements. If some indices count, its last operand is their sum.
  Term expressPlaces(mlir::Value tensor, mlir::ValueRange indices, const Access &access,
                     Expression &expression);
  void lowerScatter(nd::ScatterOp op);

  //===-- Layouts.cpp -------------------------------------------------------------------------===//

  /// The loops from the longest step to the shortest, guessing at what is not constant.
  Order orderOf(llvm::ArrayRef<Polynomial> steps);
  Order preferredOrder(const Expression &expression);
  void findMerges(mlir::Value tensor, llvm::ArrayRef<unsigned> dimensions,
                  llvm::SmallVectorImpl<Order> &merges);
  Strided allocate(mlir::Type element, const Polynomials &sizes,
                   llvm::ArrayRef<unsigned> order = {});
  nd::MapOp likeThatLaysOut(mlir::Operation *op) const;
  Strided allocateResult(mlir::Operation *op, Order preferred);
  void arrangeWeights(Kernel &kernel, const Order &order);

  //===-- Contractions.cpp --------------------------------------------------------------------===//

  void writeContraction(Expression expression);
  void writeSingleRow(Kernel epilogue, const Strided &left, const Strided &right, size_t batch);
  Strided pack(Strided right, size_t batch, int64_t width);

  mlir::ModuleOp module;
  Cpu cpu;
  bool onGpu;
  FusionPlan plan;
  mlir::ImplicitLocOpBuilder b;
  Symbols symbols;
  Kernels kernels;

  llvm::DenseMap<mlir::Value, Strided> memory;
  llvm::DenseSet<mlir::Value> whole; ///< Tensors whose handle describes them, and not a base.
  llvm::DenseMap<Polynomial::Symbol, int64_t> strideGuesses; ///< For strides read from handles.
  std::map<std::pair<const void *, std::vector<Polynomial>>, mlir::ElementsAttr> packed;
};

} // namespace quench::lowering
