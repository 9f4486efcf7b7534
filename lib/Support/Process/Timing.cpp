#include "lib/Support/Process/Timing.h"

#include "llvm/ADT/MapVector.h"

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <sys/resource.h>

namespace quench {
namespace {

struct Usage {
  double seconds = 0, processorSeconds = 0;
  int64_t peakMegabytes = 0;

  static Usage now() {
    using Clock = std::chrono::steady_clock;
    static const Clock::time_point start = Clock::now();
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    auto inSeconds = [](timeval time) { return 1e-6 * time.tv_usec + time.tv_sec; };
    return {std::chrono::duration<double>(Clock::now() - start).count(),
            inSeconds(used.ru_utime) + inSeconds(used.ru_stime), used.ru_maxrss >> 10};
  }

  void add(const Usage &more, const Usage &less) {
    seconds += more.seconds - less.seconds;
    processorSeconds += more.processorSeconds - less.processorSeconds;
    peakMegabytes += more.peakMegabytes - less.peakMegabytes;
  }
};

struct Steps {
  llvm::MapVector<std::string, Usage, std::map<std::string, unsigned>> all;
  std::string current = "starting";
  Usage started;
};

Steps &steps() {
  static Steps kept;
  return kept;
}

} // namespace

void startStep(llvm::StringRef name) {
  Usage now = Usage::now();
  steps().all[std::exchange(steps().current, name)].add(now, std::exchange(steps().started, now));
}

void printSteps(llvm::raw_ostream &output) {
  constexpr double kMinShare = 0.01;
  startStep("");
  const Usage &total = steps().started;
  auto print = [&](llvm::StringRef name, const Usage &usage) {
    output << fmt::format("{:8.2f} {:8.2f} {:8}  {}\n", usage.seconds, usage.processorSeconds,
                          usage.peakMegabytes, name.str());
  };
  output << " wall, s   CPU, s  MB more  step\n";
  Usage rest;
  for (const auto &[name, usage] : steps().all)
    if (usage.processorSeconds >= kMinShare * total.processorSeconds)
      print(name, usage);
    else
      rest.add(usage, {});
  print("all others", rest);
  print("total", total);
}

} // namespace quench
