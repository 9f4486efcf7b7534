// A method's inputs and outputs: the leaves of its arguments, of its result and of the state.
#pragma once

#include "conversions/NdToPlain/Rewriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace quench::plain {

/// The options of nd-to-plain.
struct Conventions {
  bool forOnnx, complexPairs, float64;
  unsigned typedArguments;
};

struct Ends {
  void add(EndAttr end, mlir::ValueRange own) {
    all.push_back(end);
    llvm::append_range(values, own);
  }

  llvm::SmallVector<mlir::Attribute> all;
  Values values;
};

struct Arguments {
  Refs terms;
  Ends inputs; ///< The values are new arguments of the current block, in front of its others.
  /// The origin of each tensor and list among them, with its name.
  std::vector<std::pair<Cell *, std::string>> tensors, lists;
};

Arguments takeArguments(Rewriter &r, rt::MethodAttr method, mlir::func::FuncOp function,
                        const Conventions &conventions);

/// Also gives the form by which a caller puts the outputs together, as docs/guide/onnx.md has it.
std::pair<Ends, llvm::json::Value> giveResult(Rewriter &r, Ref result,
                                              const Conventions &conventions);

/// A name for each hole of a piece of state, below its path.
std::vector<std::string> nameHoles(Rewriter &r, const Form &form, const std::string &path,
                                   const Conventions &conventions);

// What arguments and results have in common.

llvm::json::Value jsonOf(mlir::Attribute key);
/// The name of an item, such as `result.0`, or `result.energy` where there are keys.
std::string below(const std::string &name, llvm::ArrayRef<mlir::Attribute> keys, size_t index);
EndAttr endOf(mlir::Builder &b, llvm::StringRef name, size_t count = 1, bool isSequence = false,
              bool isRagged = false, mlir::ArrayAttr sizes = nullptr);
/// Whether it is one tensor at an ONNX file's ends.
bool isOneTensor(const Form &form);
bool isComplex(Tag tag);
void checkPassable(Rewriter &r, Form form, const std::string &name, const Conventions &conventions);
void addHoles(mlir::Builder &b, const Form &form, const std::string &name, mlir::ValueRange values,
              Ends &ends);

} // namespace quench::plain
