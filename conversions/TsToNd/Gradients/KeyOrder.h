// Follows the order of the keys in a dictionary argument that has been read into a virtual one.
//
// Only the run knows that order. The virtual dictionary holds the *given* keys in the order of its
// type, and is put in the caller's where it comes to exist at run time. Given keys stay at the
// front of any dictionary, also of one that a copy or a loop fills from it. A program that could
// tell the order in any other way has *observed* it, and its code is right only for the order of
// the type.
#pragma once

#include "conversions/TsToNd/Values/Facts.h"
#include "dialects/ts/Ts.h"

namespace quench::evaluation {

class Evaluator;

class KeyOrder {
public:
  /// Takes note of the order that a dictionary argument has when the method is called.
  void remember(Evaluator &e, Fact argument);
  static Fact givenKey(Evaluator &e, Fact argument, llvm::StringRef text);
  /// How many of a virtual dictionary's first keys are given ones.
  static size_t countGiven(llvm::ArrayRef<Fact> keysAndValues);
  /// A boxed list of the keys of its argument, in the caller's order.
  mlir::Value orderOf(Fact givenKey) const { return orders.at(givenKey->site); }

  /// The key for an operator that goes through a virtual dictionary, from index 0 on.
  Fact keyAt(Evaluator &e, Fact dictionary, size_t index);
  /// What a dictionary stores for a key that it may not have yet.
  Fact inserted(Evaluator &e, Fact dictionary, Fact key);

  /// With no key, of the whole dictionary.
  void noteRead(Fact dictionary, Fact key = nullptr);
  /// Of a virtual container, or of a tensor that is rebound.
  void noteChange(Fact holder);
  /// The same for the entry under a key, around the test that notes a change.
  bool changesEntry(Fact dictionary, Fact key, llvm::function_ref<bool()> canChange);
  /// Evaluates a loop. One over given keys observes their order, unless each iteration changes
  /// nothing but entries under its own key, and reads no others of those dictionaries.
  Fact aroundLoop(Evaluator &e, ts::LoopOp op, llvm::function_ref<Fact()> evaluate);

  bool isObserved = false;

private:
  void beginTraversal(ts::OperatorCallOp call);

  llvm::DenseMap<Site, mlir::Value> orders;
  llvm::DenseSet<Fact> visited; ///< The keys that the current traversal has handed out.
  ts::LoopOp loop;              ///< The one that consumes them.
  unsigned loopStart = 0;       ///< The first node of that loop, while it is being evaluated.
  llvm::DenseSet<const Cell *> written, read;
};

} // namespace quench::evaluation
