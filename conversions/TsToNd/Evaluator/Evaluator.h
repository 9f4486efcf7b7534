// Interprets ts over facts, and leaves behind the code for whatever depends on run time.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "conversions/TsToNd/Evaluator/Refusals.h"
#include "conversions/TsToNd/Values/Emitter.h"

namespace quench::evaluation {

struct Builtin;

/// Builds one function of the output.
class Evaluator : public Emitter {
public:
  Evaluator(mlir::MLIRContext *context, Decisions &decisions, const Model &model, Library &library,
            std::vector<Refusal> &refusals);

  //===-- Evaluator.cpp -----------------------------------------------------------------------===//

  Fact invoke(mlir::func::FuncOp function, Facts arguments);
  /// `self` takes the place of the first argument.
  Fact callMethod(Fact self, llvm::StringRef name, Facts arguments);
  /// Leaves each enclosing `with` first.
  Fact raise(llvm::StringRef exception, Fact message) override;
  Fact refuse(const llvm::Twine &message, const llvm::Twine &advice = "") override;
  Fact exceed(const llvm::Twine &message, const llvm::Twine &advice) override;
  /// The operation that is being evaluated.
  mlir::Operation *current() const { return operation; }
  /// The call of the innermost library operator that is being evaluated.
  ts::OperatorCallOp enclosingOperator() const { return operatorCall; }
  /// A list that is made by the current operation.
  Fact list(Facts items) { return container(Kind::List, here(), items); }
  Site here() { return decisions.child(context, operation); }

  //===-- LibraryCalls.cpp --------------------------------------------------------------------===//

  Fact callImplicit(ts::Implicit function, Facts arguments);
  /// The same outside any method's evaluation, for code that a pass puts anywhere in a function.
  Fact callRule(mlir::func::FuncOp rule, Facts arguments);
  Fact callRule(ts::Implicit rule, Facts arguments) {
    return callRule(library.implicit(rule), arguments);
  }

  //===-- DefaultExecutor.cpp -----------------------------------------------------------------===//

  /// A list with the device, the flag and the dtype of each enclosing autocast block.
  Fact autocastBlocks();
  Fact itemOf(ts::TensorAttr tensor);

  //===-- SavedValues.cpp ---------------------------------------------------------------------===//

  Fact constant(mlir::Attribute attribute);
  Fact getField(Fact object, llvm::StringRef name);
  /// The member of a ModuleList or ModuleDict under an integer or a string.
  Fact submodule(Fact container, Fact key);
  /// Fills every state slot that has been asked for.
  void initializeState();

  //===-- Specialization.cpp ------------------------------------------------------------------===//

  /// Asks for an integer that the user passed to the current operator as a constant next time.
  void requestConstant(Fact integer);
  void requestDType(Fact dtype);
  /// The same for the lengths of the lists of integers that the user passed.
  void requestLengths();

  //===-- MethodClones.cpp --------------------------------------------------------------------===//

  /// Calls a method once for each of its clones. The arguments must just have been bound.
  Fact invokeInClones(Facts arguments, llvm::function_ref<Fact(Facts)> method);
  /// Notes that a rank depends on whether this size is 1. Ends the path if that makes a clone.
  Fact preferClones(Fact size);

  const Model &model;
  Library &library;
  /// What the arguments that are dictionaries with fixed keys held when the method was called.
  llvm::DenseMap<std::pair<mlir::Value, llvm::StringRef>, Fact> givenEntries;
  llvm::DenseMap<Fact, ts::TensorAttr> scalarConstants; ///< The graph constants of rank 0.
  std::optional<llvm::DenseSet<mlir::Attribute>> writableStorages; ///< Found on first use.

private:
  friend class DefinitionCall;
  using Environment = llvm::SmallDenseMap<mlir::Value, Fact, 32>;

  /// Gives a tuple of what the block yields.
  Fact evaluate(mlir::Block &block, Facts arguments);
  /// Gives the only result, or a tuple of all for an operation that may have several.
  Fact evaluate(mlir::Operation &op, Facts operands);
  Fact evaluateUnknown(mlir::Operation &op, Facts operands);
  Fact call(mlir::func::FuncOp function, Facts arguments, bool isLibrary);

  Fact build(ts::BuildOp op, Facts items);

  //===-- Operators.cpp -----------------------------------------------------------------------===//

  Fact callOperator(ts::OperatorCallOp op, Facts arguments);
  ts::Definition definitionOf(ts::OperatorCallOp op);
  Fact callBuiltin(ts::OperatorCallOp op, const Builtin &builtin, Facts arguments);

  //===-- DefaultExecutor.cpp -----------------------------------------------------------------===//

  /// A constant of the model's code, as against an attribute.
  Fact graphConstant(mlir::Attribute attribute);
  bool isAutocast(Fact manager);
  /// Gives Never if the path ends here.
  Fact rewriteOperands(ts::OperatorCallOp op, mlir::func::FuncOp definition,
                       llvm::MutableArrayRef<Fact> operands);

  //===-- LibraryCalls.cpp --------------------------------------------------------------------===//

  Fact callLibrary(mlir::func::FuncOp function, Facts arguments);
  /// Gives null unless the call has few arguments, all of them constant integers or bools.
  Fact callOnConstants(mlir::func::FuncOp function, Facts arguments);
  Fact callDefinition(ts::OperatorCallOp op, Facts arguments, llvm::function_ref<Fact(Facts)> run);
  /// Splits on each union among the first `count` facts.
  Fact splitAll(Facts facts, size_t count, llvm::function_ref<Fact(Facts)> use);

  //===-- Specialization.cpp ------------------------------------------------------------------===//

  Fact specialize(Facts arguments, llvm::ArrayRef<Specialization> wanted,
                  llvm::function_ref<Fact(Facts)> use);

  //===-- MethodClones.cpp --------------------------------------------------------------------===//

  /// Returns whether the method has to be evaluated again, in one more clone.
  bool requestsClone();

  //===-- ControlFlow.cpp ---------------------------------------------------------------------===//

  Fact evaluateIf(ts::IfOp op, Fact condition);
  Fact evaluateLoop(ts::LoopOp op, Facts operands);
  bool shouldUnroll(ts::LoopOp op, Fact limit);

  //===-- TypeTests.cpp -----------------------------------------------------------------------===//

  /// The fact of an operand, as its declared type allows the operation to see it.
  Fact operandOf(mlir::OpOperand &use);
  bool mayHaveType(const Form &form, mlir::Type type);
  Fact narrow(Fact fact, mlir::Type type);
  Fact isInstance(ts::IsInstanceOp op, Fact fact);
  bool hasKindOf(const Form &form, mlir::Type type);
  std::optional<bool> hasType(const Form &form, mlir::Type type);

  //===-- SavedValues.cpp ---------------------------------------------------------------------===//

  Fact savedTensor(ts::TensorAttr attribute);
  Fact saved(ts::GlobalOp global);
  ts::ClassOp classOf(Kind kind, int32_t detail);
  Fact setField(Fact object, llvm::StringRef name, Fact value);
  mlir::Value readSlot(Decisions::SlotKey key);
  void initializeSlot(Decisions::SlotKey key);
  mlir::Value savedContainer(mlir::Operation *global) override;
  llvm::StringRef fieldName(int32_t classNumber, size_t index) override;

  std::vector<Refusal> &refusals;
  const bool checksTypes;

  /// What decides whether the method gets clones.
  struct {
    Site site = 0;
    Polynomial::Symbol argumentSymbols = 0;
    std::optional<Polynomial::Symbol> candidate; ///< The latest argument's size to decide a rank.
    int64_t operators = 0, copies = 0; ///< The user's calls, and their evaluations for unions.
  } clones;

  Environment *environment = nullptr;
  mlir::Operation *operation = nullptr;
  ts::OperatorCallOp operatorCall;
  ts::OperatorCallOp scalarCall; ///< The one that is inside `callOnScalars`.
  /// The call that the user's code made, while the library's code runs for it.
  mlir::Operation *userCall = nullptr;
  std::vector<Fact> contextManagers; ///< Of the enclosing `with` statements.
  Facts userArguments;
  Site userSite = 0;
  mlir::LocationAttr callers;
  int depth = 0, blockDepth = 0, loopDepth = 0;
  mlir::func::FuncOp replaced; ///< The library function whose variant is running.
  int64_t ruleCalls = 0;
  uint64_t blocks = 0; ///< Evaluated so far.
  int64_t unrolledCopies = 1;
  int64_t libraryIterations = 0; ///< Unrolled so far for the user's current call.
  llvm::DenseMap<std::tuple<mlir::Operation *, Fact, Fact, Fact>, Fact> constantResults;
  /// The slots that are filled so far, while the initialiser is being built.
  std::optional<llvm::DenseSet<Decisions::SlotKey>> initialized;
  llvm::DenseMap<mlir::Attribute, Fact> savedHandles; ///< Those that it has made; see Handles.h.
};

} // namespace quench::evaluation
