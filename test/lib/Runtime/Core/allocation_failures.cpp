// Makes each allocation in turn fail, alone or with all after it, while a model is created, called,
// saved and loaded. The runtime is the sanitized one, which keeps no block for later.
#include "Check.h"

#include <quench/quench.hpp>

#include <array>

namespace {

struct Budget {
  int64_t failing, count = 0, live = 0;
  bool recovers;

  static void *allocate(void *self, size_t bytes) {
    auto &budget = *static_cast<Budget *>(self);
    int64_t number = budget.count++;
    if (number == budget.failing || (number > budget.failing && !budget.recovers))
      return nullptr;
    ++budget.live;
    return std::malloc(bytes);
  }
  static void deallocate(void *self, void *memory) {
    --static_cast<Budget *>(self)->live;
    std::free(memory);
  }
};

/// Gives a text that depends on all the results.
std::string exercise(quench::Instance &model) {
  std::array<float, 12> x{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  auto call = [&](int64_t count) {
    quench::Tensor copy(x.data(), {3, 4});
    return model(copy, model.dict("count", count), model.list("a", "b"));
  };
  model.reset();
  call(10);
  std::string saved = model.saveState();
  try {
    call(-1);
    CHECK(false);
  } catch (const quench::Error &error) {
    if (!std::strstr(error.what(), "the count is -1"))
      throw;
  }
  model.loadState(saved);
  quench::Value result = call(2);
  QuenchTensor weight;
  QuenchLoan *loan = quench_api()->lend(model.raw(), result[1].raw(), &weight);
  if (!loan)
    throw quench::Error(quench_api()->error(model.raw()));
  quench_api()->end_loan(loan);
  return std::string(result[0].toString());
}

/// Gives whether the allocation with this number was reached.
bool survives(int64_t failing, bool recovers, std::string &wanted) {
  Budget budget{failing, 0, 0, recovers};
  QuenchOptions options{0, 1, Budget::allocate, Budget::deallocate, &budget, nullptr, nullptr};
  bool wasReached = true;
  try {
    quench::Instance model(quench::Model(quench_api()), options);
    try {
      std::string got = exercise(model);
      CHECK(got == (wanted = wanted.empty() ? got : wanted));
    } catch (const quench::Error &error) {
      if (!std::strstr(error.what(), "out of memory"))
        throw;
    }
    wasReached = budget.count > failing;
    budget.failing = INT64_MAX;
    model.loadState(model.saveState()); // What the failure has left is a state like any other.
    CHECK(exercise(model) == wanted);
  } catch (const quench::Error &error) {
    if (failing > 0 || !std::strstr(error.what(), "out of memory"))
      throw;
  }
  CHECK(budget.live == 0);
  return wasReached;
}

} // namespace

int main() {
  std::string wanted;
  CHECK(!survives(INT64_MAX, true, wanted));
  int64_t failing = 0;
  while (survives(failing, true, wanted) && survives(failing, false, wanted))
    ++failing;
  std::printf("%ld\n%s\n", failing, wanted.c_str());
}
