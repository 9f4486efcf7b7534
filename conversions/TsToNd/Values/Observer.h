// Follows an evaluation, for those who want to know more of it than the code that it leaves.
#pragma once

#include "conversions/TsToNd/Values/Facts.h"

namespace quench::evaluation {

class Observer {
public:
  virtual ~Observer() = default;

  /// The method is about to be called with these, of which the first may be the outermost module.
  virtual void called(llvm::ArrayRef<Fact> arguments) = 0;
  /// An operation has given its result, which is Never if the path ends there.
  virtual void evaluated(mlir::Operation &op, llvm::ArrayRef<Fact> operands, Fact result,
                         bool isInLibrary) = 0;
  virtual void compared(const Relation &relation) = 0;
};

} // namespace quench::evaluation
