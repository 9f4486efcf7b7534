// Follows the arguments of a method through one evaluation, and notes what fails and why.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"
#include "lib/Inference/Draft.h"
#include "lib/Inference/Outcome.h"

#include "llvm/ADT/SmallBitVector.h"

#include <deque>
#include <set>

namespace quench::inference {

struct Conditions {
  /// No dynamic size is 0 or 1, so that sizes which must broadcast turn out to be equal.
  bool sizesAreLarge = true;
  /// The evaluation ends after this many of the model's operators, and then counts as passed.
  int64_t horizon = INT64_MAX;
};

class Tracker : public evaluation::Observer {
public:
  /// Each step of the evaluation is taken from `budget`.
  Tracker(evaluation::Evaluator &evaluator, Draft draft, Conditions conditions, int64_t &budget);

  void called(evaluation::Facts arguments) override;
  void evaluated(mlir::Operation &op, evaluation::Facts operands, evaluation::Fact result,
                 bool isInLibrary) override;
  void compared(const evaluation::Relation &relation) override;

  /// Takes the method's result.
  Outcome finish(evaluation::Fact result, bool isRefused);

private:
  /// A set of the draft's tensors, by their indices.
  using Sources = llvm::SmallBitVector;

  void bind(const InputType &type, const std::string &path, evaluation::Fact fact);
  Sources sourcesOf(evaluation::Facts facts, int depth = 0);
  void spread(const Sources &from, evaluation::Fact result, int depth = 0);
  void noteUse(const Sources &used, evaluation::Facts operands, evaluation::Fact result);
  void noteFloats(TensorUse &use, evaluation::Fact own, evaluation::Facts operands,
                  evaluation::Fact result);
  const std::string *pathOfDictionary(evaluation::Fact dictionary);
  void noteKey(evaluation::Facts operands, evaluation::Fact result);
  Failure failure();
  void stop();

  evaluation::Evaluator &e;
  Draft draft;
  Conditions conditions;
  int64_t &budget;
  Outcome outcome;
  bool hasStopped = false;

  Paths paths;
  std::vector<TensorUse> uses;
  llvm::DenseMap<evaluation::Fact, Sources> sources;
  /// The floats that are made of one tensor's alone, with its index.
  llvm::DenseMap<evaluation::Fact, size_t> floats;
  struct Dictionary {
    std::string path;
    std::vector<std::string> keys;
  };
  llvm::MapVector<evaluation::Fact, Dictionary> dictionaries;
  /// The keys of the method's own making, which it does not expect from its caller.
  std::set<std::pair<std::string, std::string>> storedKeys;
  std::deque<evaluation::Relation> comparisons; ///< The last few that involve a dynamic size.
  bool lastComparisonIsDynamic = false;
  std::optional<Failure> lastRaise;
};

} // namespace quench::inference
