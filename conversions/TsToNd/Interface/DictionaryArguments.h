// Chooses where a method without gradients keeps the dictionaries with fixed keys that it is given.
//
// A run-time dictionary has one form for each key, so `d["x"] = d["x"].unsqueeze(0)` gives that
// entry every rank. A virtual copy knows what each entry is at each point. But its changes reach
// the caller only if the method returns, and it cannot tell the order of its keys. So it is taken
// only where the caller's own does not work.
#pragma once

#include "conversions/TsToNd/Interface/Signature.h"

namespace quench::evaluation {

class DictionaryArguments {
public:
  bool areVirtual(const Signature &signature) const {
    return methods.lookup(signature.name).choice == Choice::Virtual;
  }
  /// Takes note of how the method's latest evaluation has gone.
  void note(const Signature &signature, Evaluator &evaluator, bool isRefused);
  /// Returns whether a choice has changed, so that all decisions must be made again. Refusals count
  /// only if they are final.
  bool reconsider(bool isFinal);

private:
  enum class Choice { Untried, Virtual, Callers };
  struct Method {
    Choice choice = Choice::Untried;
    bool fails = false, ranksGrow = false;
  };
  llvm::StringMap<Method> methods;
};

} // namespace quench::evaluation
