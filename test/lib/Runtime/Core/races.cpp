// Uses one model from several threads in each way that quench.h allows, for ThreadSanitizer.
#include "Check.h"

#include <quench/quench.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

namespace {

constexpr int64_t kWidth = 72;

/// With all elements 1, each element of the result is the width.
quench::Value call(quench::Instance &model, int64_t rows, int64_t rounds = 1) {
  std::vector<float> x(rows * kWidth, 1), weight(kWidth * kWidth, 1);
  quench::Value result = model(quench::Tensor(x.data(), {rows, kWidth}),
                               quench::Tensor(weight.data(), {kWidth, kWidth}), rounds);
  std::vector<float> all = result.toTensor().toVector<float>();
  CHECK(std::count(all.begin(), all.end(), kWidth) == rows * kWidth);
  return result;
}

/// The sizes give shares with and without slices, and the pause lets the workers fall asleep.
void useOwnInstance(int32_t threads) {
  quench::Instance model(quench::Model(quench_api()), threads);
  for (int round = 0; round < 3; ++round) {
    for (int64_t rows : {1, 61, 2003})
      call(model, rows);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void endLoansElsewhere() {
  std::vector<std::thread> borrowers;
  {
    quench::Instance model(quench::Model(quench_api()), 2);
    for (int i = 0; i < 8; ++i) {
      QuenchTensor tensor;
      QuenchLoan *loan = quench_api()->lend(model.raw(), call(model, 61).raw(), &tensor);
      borrowers.emplace_back([=] {
        std::this_thread::sleep_for(std::chrono::milliseconds(i * i));
        ++*static_cast<float *>(tensor.data);
        quench_api()->end_loan(loan);
      });
    }
  }
  for (std::thread &borrower : borrowers)
    borrower.join();
}

void cancelFromElsewhere() {
  quench::Instance model(quench::Model(quench_api()), 3);
  std::atomic<bool> isCancelled = false;
  model.watch(isCancelled);
  std::thread watchdog([&] { isCancelled = true; });
  try {
    call(model, 61, INT64_MAX);
    CHECK(false);
  } catch (const quench::Error &error) {
    CHECK(std::strstr(error.what(), "cancelled"));
  }
  watchdog.join();
}

/// Two threads on one instance, which is not allowed, show that the sanitizer sees the runtime.
void misuse() {
  quench::Instance model{quench::Model(quench_api())};
  std::thread other([&] { model.seed(1); });
  model.seed(2);
  other.join();
}

} // namespace

int main(int count, char **) {
  if (count > 1)
    misuse();
  std::vector<std::thread> all;
  for (int32_t threads : {1, 2, 3, 5})
    all.emplace_back(useOwnInstance, threads);
  all.emplace_back(endLoansElsewhere);
  all.emplace_back(cancelFromElsewhere);
  for (std::thread &thread : all)
    thread.join();
}
