// Emits the code that tells whether a tensor requires a gradient, where only the run knows.
//
// That is a plain i1 as long as nothing can change it. Otherwise the tensor gets a record, which
// lib/Abi/Autograd.h describes. Records go beside their tensors through branches, loops and
// containers, and are made only as far as an answer needs them.
#pragma once

#include "dialects/autograd/Analysis/Requirements.h"
#include "lib/Abi/Autograd.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::autograd {

class Records {
public:
  /// `sure` is null in a method that takes no gradient, and so runs as under no_grad. `presumed`
  /// are leaves unless the caller says otherwise. Without `hasCaller`, the caller says nothing.
  Records(mlir::func::FuncOp function, Sharing &sharing, Requirements *sure,
          Sharing::Origins presumed, bool hasCaller);

  /// An i1 for the time just before `at`.
  mlir::Value requirement(mlir::Value tensor, mlir::Operation *at);
  mlir::Value recordOf(mlir::Value tensor);
  /// Calls a service on the tensor's record just before `at`, and gives the i1 that it answers.
  mlir::Value ask(llvm::StringRef name, mlir::Value tensor, mlir::Operation *at);
  /// Emits all that keeps the records so far up to date.
  void complete();

private:
  Sharing::Origins memoryOf(mlir::Value tensor);
  llvm::SmallVector<mlir::Operation *> changesOf(mlir::Value tensor);
  bool isRecorded(mlir::Operation *op) const { return sure && !isDetached(op); }
  mlir::Value requirementAtBirth(mlir::Value tensor);
  mlir::Value stateAtBirth(mlir::ImplicitLocOpBuilder &b, mlir::Value tensor);
  mlir::Value newRecord(mlir::ImplicitLocOpBuilder &b, mlir::Value tensor);
  mlir::Value chosenRecord(mlir::ImplicitLocOpBuilder &b, mlir::Value tensor);
  mlir::Value fetchedRecord(mlir::ImplicitLocOpBuilder &b, rt::UnboxOp unbox);
  void follow(mlir::Operation *change);
  mlir::ImplicitLocOpBuilder atStart();

  mlir::func::FuncOp function;
  Sharing &sharing;
  Requirements *sure;
  Sharing::Origins presumed;
  bool hasCaller;

  /// The autograd operations and the writes that may change a record, by the memory that they
  /// concern.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Operation *>> changes;
  llvm::DenseSet<mlir::Value> boxedMemory;
  llvm::SmallVector<rt::BoxOp> boxes;
  llvm::DenseMap<mlir::Value, mlir::Value> records, births;
  llvm::DenseSet<mlir::Operation *> followed;
  std::vector<std::function<void()>> tasks;
  mlir::Value table; ///< From the tensors in containers to their records.
};

} // namespace quench::autograd
