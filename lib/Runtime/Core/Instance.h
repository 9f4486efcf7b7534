// All that one user of a model owns: memory, threads, state and the last error.
#pragma once

#include "lib/Abi/Twister.h"
#include "lib/Runtime/Core/Device.h"
#include "lib/Runtime/Core/ThreadPool.h"
#include "lib/Runtime/Core/Watch.h"
#include "lib/Runtime/Values/Text.h"

/// The compiler generates this.
extern "C" const quench::runtime::Model quench_model;

struct QuenchInstance : quench::runtime::Status {
  explicit QuenchInstance(const QuenchOptions &options)
      : Status{}, heap(quench::runtime::Source(options)), error(this), pool(options),
        keepsMemory(options.threads == 1 || heap.source.isCallers()) {}

  /// Starts the message of an error, which generated code will notice.
  quench::runtime::Text &fail() {
    failed = 1;
    where = nullptr;
    usesGenerator = false;
    error.clear();
    return error;
  }
  QuenchValue fail(const char *message) {
    fail() << message;
    return quench::runtime::kNone;
  }
  QuenchValue failForMemory() { return fail("out of memory"); }
  /// Only for the steps after which generated code tests for failure.
  bool failIfCancelled() {
    if (!watch.isCancelled())
      return false;
    fail("the call was cancelled");
    return true;
  }

  quench::runtime::Heap heap;
  quench::runtime::Text error;
  quench::runtime::ThreadPool pool;
  quench::runtime::Watch watch;
  quench::runtime::Twister twister;
  /// Takes the twister's place during an operator that is given a torch.Generator.
  quench::runtime::Twister generator;
  bool usesGenerator = false;
  QuenchValue *state = nullptr;
  bool initialized = false;
  bool keepsMemory;
  bool hasSuccessors = false;                    ///< Whether this call has changed any handle.
  quench::runtime::Sequence *changes = nullptr;  ///< For QuenchApi::take_changes.
  quench::runtime::Sequence *autograd = nullptr; ///< From QuenchApi::set_autograd.
  quench::runtime::Sequence *tables = nullptr;
  int64_t tablesOfCall = 0; ///< So many of the last have been used in this call.
  /// The variables of a long host function, which would not fit a small stack.
  void *frame = nullptr;
  int64_t frameBytes = 0;
  /// Until they are seeded, no two instances draw the same numbers.
  uint64_t randomState =
      quench::runtime::platform::nanoseconds() ^ reinterpret_cast<uintptr_t>(this) << 20;
  bool isSeeded = false;
  uint32_t forkCount = quench::runtime::platform::forkCount();
  void (*observer)(void *, const QuenchLaunch *) = nullptr;
  void *observerContext = nullptr;
  quench::runtime::Gpu *gpu = nullptr; ///< Opened on first use.
  void *stream = nullptr;

  // Only these two are touched by other threads, when they end a loan.
  QuenchLoan *endedLoans = nullptr;
  int64_t holders = 1; ///< The user, and each open loan.
};

namespace quench::runtime {

/// As QuenchApi has them. Each may fail the instance.
void moveTensor(Instance *instance, Value from, Value to);
void replaceTensor(Instance *instance, Value from, Value to);
Value readAttribute(Instance *instance, const char *path);
Value readAttributeNames(Instance *instance, const char *path);
Value readFields(Instance *instance, Value object);
Value readExtraFiles(Instance *instance);

/// As QuenchApi has it. May fail the instance.
void setAutograd(Instance *instance, Value records);

/// These drop the tables that have not been used lately, at the end of a call, and all.
void trimTables(Instance *instance);
void forgetTables(Instance *instance);

Value saveState(Instance *instance);
/// The state must have been initialised.
void loadState(Instance *instance, const char *bytes, int64_t count);

} // namespace quench::runtime
