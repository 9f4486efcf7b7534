// Writes the kernels of some calls as a timeline, in the JSON that Perfetto and Chrome open.
#pragma once

#include "quench/quench.h"

#include "llvm/Support/raw_ostream.h"

#include <chrono>
#include <vector>

namespace quench {

class Trace {
public:
  using Clock = std::chrono::steady_clock;

  /// An observer of the C API, whose context is the trace.
  static void observe(void *context, const QuenchLaunch *launch);
  /// The launches since the last call belong to this one.
  void addCall(llvm::StringRef method, Clock::time_point start, Clock::time_point end);
  void write(llvm::raw_ostream &output) const;

private:
  struct Event {
    QuenchLaunch launch;
    Clock::time_point end;
    std::string method; ///< If it is a call.
  };
  std::vector<Event> events;
  size_t done = 0;
};

/// The innermost line of a launch's traceback that is not PyTorch's own, as that says more.
llvm::StringRef usersLine(llvm::StringRef traceback);

} // namespace quench
