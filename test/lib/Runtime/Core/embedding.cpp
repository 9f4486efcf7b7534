// Several static models and a shared one in one program. test_embedding.py compiles them, and names
// the part to run.
#include "Check.h"
#include "counter.h"
#include "layer.h"
#include "layers.h"

#include <quench/quench.hpp>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <thread>

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int64_t kRows = 300, kWidth = 64;
static std::vector<float> ones(kRows *kWidth, 1);

/// The layer's weights are all 1, so each element of its result is the width.
static void runLayer(quench::Instance &layer) {
  CHECK(layer(quench::Tensor(ones.data(), {kRows, kWidth})).toTensor().at<float>(kRows - 1, 5) ==
        kWidth);
}

static void wrapper(const char *shared) {
  for (const quench::Model &model : {quench::Model(counter_api()), quench::Model(shared)}) {
    quench::Instance counter(model);
    std::string start = counter.saveState();
    quench::Value result = counter(2, counter.list(std::vector<double>{0.5, 1.5}), "total");
    CHECK(result[0].toInt() == 2 && result[1].at("total").toDouble() == 2.0);
    CHECK(counter(3, counter.list(), "")[0].toInt() == 5);
    counter.loadState(start);
    CHECK(counter.call("api").toInt() == 0);
    try {
      counter(-1, counter.list(1.0), "x");
      CHECK(false);
    } catch (const quench::Error &error) {
      CHECK(std::strstr(error.what(), "the step is negative"));
    }
  }
  quench::Instance counter{quench::Model(counter_api())};
  QuenchValue count;
  CHECK(counter_forward(counter.raw(), 7, counter.list().raw(), "x", &count) == 0);
  counter_api()->release(counter.raw(), count);
  CHECK(counter_api2(counter.raw(), &count) == 0 && count.as.integer == 7);
}

/// A call without a loop ends between its kernels.
static void cancelling() {
  std::vector<float> many(100 * kRows * kWidth);
  std::atomic<bool> isCancelled = true;
  quench::Instance layers{quench::Model(layers_api())};
  layers.watch(isCancelled);
  try {
    layers(quench::Tensor(many.data(), {100 * kRows, kWidth}));
    CHECK(false);
  } catch (const quench::Error &error) {
    CHECK(std::strstr(error.what(), "the call was cancelled"));
  }
  CHECK(layers_api()->memory_in_use(layers.raw()) == 0);
  isCancelled = false;
  CHECK(layers(quench::Tensor(many.data(), {100 * kRows, kWidth})).toTensor().rank == 2);
}

static void ownAllocatorAndPool() {
  static int allowed, live;
  static std::atomic<int> tasks;
  QuenchOptions options{};
  options.threads = 3;
  options.allocate = [](void *, size_t bytes) {
    return allowed-- > 0 ? (++live, std::malloc(bytes)) : nullptr;
  };
  options.deallocate = [](void *, void *memory) { --live, std::free(memory); };
  options.parallel = [](void *, void (*task)(void *, int64_t), void *argument, int64_t count) {
    std::vector<std::thread> all;
    for (int64_t i = 0; i < count; ++i)
      all.emplace_back([=] { task(argument, i), ++tasks; });
    for (std::thread &thread : all)
      thread.join();
  };
  int failures = 0;
  for (; tasks == 0; ++failures) {
    allowed = failures;
    try {
      quench::Instance layer(quench::Model(layer_api()), options);
      runLayer(layer);
    } catch (const quench::Error &error) {
      CHECK(std::strstr(error.what(), "out of memory"));
    }
    CHECK(live == 0);
  }
  CHECK(failures > 2 && tasks == 3);
}

static void loading(const char *shared, const char *other) {
  namespace fs = std::filesystem;
  if (fs::copy_file(shared, "loaded.so"); true) {
    quench::Model model("loaded.so");
    quench::Instance old(model);
    fs::remove("loaded.so");
    fs::copy_file(other, "loaded.so");
    model = quench::Model("loaded.so");
    CHECK(quench::Instance(model).call("total").toDouble() == 0 && old.call("api").toInt() == 0);
  }
  // The libraries are gone, and must have left no handler for a fork behind.
  int status = 1;
  CHECK(fork() ? wait(&status) > 0 && status == 0 : (_exit(0), false));
  fs::resize_file("loaded.so", fs::file_size("loaded.so") / 2);
  try {
    quench::Model cut("loaded.so");
    CHECK(false);
  } catch (const quench::Error &error) {
    CHECK(std::strstr(error.what(), "loaded.so is cut off"));
  }
}

static void moving(const char *keeper) {
  std::string problem;
  std::shared_ptr<const QuenchApi> api = quench::loadModel(keeper, problem);
  quench::Instance model{quench::Model(api.get())};
  float first[] = {1, 2, 3}, second[] = {10, 20, 30};
  int ended = 0;
  auto wrap = [&](const quench::Tensor &tensor) {
    QuenchValue value;
    auto done = [](void *count) { ++*static_cast<int *>(count); };
    CHECK(api->make_tensor(model.raw(), &tensor, done, &ended, &value) == 0);
    return value;
  };
  QuenchValue from = wrap({first, {3}}), shorter = wrap({second, {2}}), to = wrap({second, {3}});
  model(quench::View(api.get(), from));
  CHECK(api->has_state() && !layer_api()->has_state() && !api->was_written(from));
  api->release(model.raw(), from);
  CHECK(api->move_tensor(model.raw(), from, shorter) != 0 && ended == 0);
  CHECK(api->move_tensor(model.raw(), from, to) == 0 && ended == 1);
  CHECK(model.call("total").toDouble() == 50 && second[1] == 0);
  CHECK(api->was_written(to) && !api->was_written(to));
  api->release(model.raw(), shorter);
  api->release(model.raw(), to);
}

static void releasing() {
  static std::map<void *, size_t> live;
  QuenchOptions options{};
  options.allocate = [](void *, size_t bytes) {
    return live.emplace(std::malloc(bytes), bytes).first->first;
  };
  options.deallocate = [](void *, void *memory) { live.erase(memory), std::free(memory); };
  options.threads = 1;
  quench::Instance layer(quench::Model(layer_api()), options);
  runLayer(layer);
  CHECK(live.size() > 1);
  layer.releaseMemory();
  CHECK(live.size() == 1);
  runLayer(layer);
}

/// From the second call on, any system call kills the process, and the allocator gives nothing.
/// That holds for a large call too, however many small ones have come since the last.
static void realTime() {
  static bool isWarm = false;
  QuenchOptions options{};
  options.threads = 1;
  options.allocate = [](void *, size_t bytes) { return isWarm ? nullptr : std::malloc(bytes); };
  options.deallocate = [](void *, void *memory) { CHECK(!isWarm && memory); };
  quench::Instance usual{quench::Model(layer_api())}, own(quench::Model(layer_api()), options);
  constexpr int64_t kManyRows = 200000;
  std::vector<float> many(kManyRows * kWidth);
  for (int call = 0; call <= 100; ++call) {
    for (quench::Instance *layer : {&usual, &own})
      if (call % 100 == 0)
        (*layer)(quench::Tensor(many.data(), {kManyRows, kWidth}));
    runLayer(usual);
    runLayer(own);
    CHECK(std::exchange(isWarm, true) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
  }
  CHECK(write(1, "done\n", 5) == 5);
  syscall(SYS_exit, 0);
}

int main(int, char **arguments) {
  std::string_view part = arguments[1];
  if (part == "wrapper")
    wrapper(arguments[2]);
  else if (part == "loading")
    loading(arguments[2], arguments[3]);
  else if (part == "moving")
    moving(arguments[3]);
  else if (part == "releasing")
    releasing();
  else
    (part == "cancelling" ? cancelling : part == "own" ? ownAllocatorAndPool : realTime)();
  std::puts("done");
}
