// Asks the partial evaluator whether a method takes a draft of its types, within a budget of work.
#pragma once

#include "conversions/TsToNd/Interface/Signature.h"
#include "lib/Inference/Tracker.h"

namespace quench::inference {

class Oracle {
public:
  /// `budget` counts the operations that are evaluated, the library's among them.
  Oracle(const evaluation::Model &model, evaluation::Library &library, std::string method,
         int64_t &budget)
      : model(model), library(library), method(std::move(method)), budget(budget) {}

  Outcome ask(const Draft &draft, Conditions conditions = {});
  bool isExhausted() const { return budget <= 0; }

private:
  /// Gives nothing if the evaluation has to be repeated.
  std::optional<Outcome> evaluateOnce(const evaluation::Signature &signature, const Draft &draft,
                                      Conditions conditions, evaluation::Decisions &decisions);

  const evaluation::Model &model;
  evaluation::Library &library;
  std::string method;
  int64_t &budget;
  bool takesGradients = false;
};

} // namespace quench::inference
