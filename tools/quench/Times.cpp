#include "tools/quench/Times.h"

#include "lib/Support/Files.h"
#include "lib/Support/Printable.h"
#include "tools/quench/Trace.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <chrono>
#include <fmt/format.h>
#include <numeric>

using namespace llvm;

namespace quench {
namespace {

constexpr double kSecondsToWarmUp = 0.1, kSecondsToMeasure = 1;
constexpr size_t kMinCalls = 3;
/// Kernels with a smaller share of the call are summed in one line.
constexpr double kMinShare = 0.002;

std::string spell(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.2f} us", seconds * 1e6)
                        : fmt::format("{:.2f} ms", seconds * 1e3);
}

/// Launches from one source line are told apart by their amount of work, to the nearest octave.
struct Profile {
  struct Total {
    int64_t launches = 0;
    double seconds = 0, amount = 0;
  };
  MapVector<std::tuple<const char *, int, int>, Total> kernels;

  static void observe(void *context, const QuenchLaunch *launch) {
    int64_t amount = launch->operations + launch->bytes;
    Total &total = static_cast<Profile *>(context)
                       ->kernels[{launch->where, launch->operations > 0, Log2_64(amount | 1)}];
    ++total.launches;
    total.seconds += static_cast<double>(launch->nanoseconds) * 1e-9;
    total.amount += static_cast<double>(amount);
  }

  void print(ArrayRef<double> times, raw_ostream &output) {
    auto calls = static_cast<double>(times.size());
    double all = std::accumulate(times.begin(), times.end(), 0.0), small = 0, outside = all;
    auto line = [&](double seconds, StringRef launches, StringRef rate, StringRef what) {
      output << fmt::format("{:>10} {:>6.1f}% {:>9} {:>14}  {}\n", spell(seconds / calls),
                            100 * seconds / all, launches.str(), rate.str(), printable(what, ""));
    };
    output << fmt::format("\n{:>10} {:>7} {:>9} {:>14}  {}\n", "time", "share", "launches", "rate",
                          "source");
    auto sorted = kernels.takeVector();
    stable_sort(sorted, [](auto &a, auto &b) { return a.second.seconds > b.second.seconds; });
    for (auto &[key, total] : sorted) {
      outside -= total.seconds;
      if (total.seconds < kMinShare * all) {
        small += total.seconds;
        continue;
      }
      line(total.seconds, fmt::format("{:.0f}", static_cast<double>(total.launches) / calls),
           fmt::format("{:.1f} {}", total.amount / total.seconds * 1e-9,
                       std::get<1>(key) ? "GFLOP/s" : "GB/s"),
           usersLine(std::get<0>(key)));
    }
    line(small, "", "", "all other kernels");
    line(outside, "", "", "outside kernels");
  }
};

} // namespace

Error printTimes(const Invocation &invocation, int64_t method, ArrayRef<QuenchValue> arguments,
                 bool profile, StringRef tracePath, raw_ostream &output) {
  const QuenchApi &api = invocation.api;
  std::vector<double> times;
  std::optional<Trace> trace;
  auto measure = [&](double seconds, size_t calls) {
    times.clear();
    for (double total = 0; total < seconds || times.size() < calls; total += times.back()) {
      // A method may add to a list or a dictionary that it is given, which must not then grow.
      SmallVector<QuenchValue> given(arguments), copies;
      for (QuenchValue &value : given)
        if (value.kind == QUENCH_LIST || value.kind == QUENCH_DICT) {
          ArrayRef<QuenchValue> items = invocation.items(value);
          if (api.make_container(invocation.instance, value.kind, items.data(), std::ssize(items),
                                 &value) != 0)
            return false;
          copies.push_back(value);
        }
      QuenchValue result;
      auto start = std::chrono::steady_clock::now();
      if (api.call(invocation.instance, method, given.data(), std::ssize(given), &result) != 0)
        return false;
      api.release(invocation.instance, result);
      auto end = std::chrono::steady_clock::now();
      times.push_back(std::chrono::duration<double>(end - start).count());
      if (trace)
        trace->addCall(api.method(method)->name, start, end);
      for (QuenchValue copy : copies)
        api.release(invocation.instance, copy);
    }
    return true;
  };
  if (!measure(kSecondsToWarmUp, 1) || !measure(kSecondsToMeasure, kMinCalls))
    return createStringError(api.error(invocation.instance));
  sort(times);
  output << fmt::format("{} per call (median of {}; fastest {})\n", spell(times[times.size() / 2]),
                        times.size(), spell(times.front()));
  if (!tracePath.empty()) {
    api.observe(invocation.instance, Trace::observe, &trace.emplace());
    if (!measure(0, kMinCalls))
      return createStringError(api.error(invocation.instance));
    api.observe(invocation.instance, nullptr, nullptr);
    if (Error error = writeFile(tracePath, [&](raw_ostream &file) {
          trace->write(file);
          return Error::success();
        }))
      return error;
    trace.reset();
  }
  if (!profile)
    return Error::success();

  Profile kernels;
  api.observe(invocation.instance, Profile::observe, &kernels);
  if (!measure(kSecondsToMeasure, kMinCalls))
    return createStringError(api.error(invocation.instance));
  kernels.print(times, output);
  return Error::success();
}

} // namespace quench
