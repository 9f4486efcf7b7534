#include "tools/quench/Trace.h"

#include "lib/Support/SourceLines.h"

#include "llvm/Support/JSON.h"

using namespace llvm;

namespace quench {

StringRef usersLine(StringRef traceback) {
  SmallVector<StringRef> lines;
  traceback.split(lines, "\n  at ", -1, /*KeepEmpty=*/false);
  auto *own = find_if_not(lines, isInPyTorch);
  StringRef line = lines.empty() ? "" : own == lines.end() ? lines.front() : *own;
  return line.drop_front(line.split(": ").first.find_last_of("/\\") + 1);
}

void Trace::observe(void *context, const QuenchLaunch *launch) {
  static_cast<Trace *>(context)->events.push_back({*launch, Clock::now()});
}

void Trace::addCall(StringRef method, Clock::time_point start, Clock::time_point end) {
  // A GPU reports several launches at once. Each has ended by the time that the next one began.
  Clock::time_point next = end;
  for (Event &event : reverse(MutableArrayRef(events).drop_front(done))) {
    event.end = std::min(event.end, next);
    next = event.end - std::chrono::nanoseconds(event.launch.nanoseconds);
  }
  events.insert(events.begin() + static_cast<ptrdiff_t>(done),
                {{.nanoseconds = std::chrono::nanoseconds(end - std::min(start, next)).count()},
                 end,
                 method.str()});
  done = events.size();
}

void Trace::write(raw_ostream &output) const {
  auto text = [](StringRef bytes) {
    return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
  };
  json::OStream stream(output);
  stream.array([&] {
    for (const auto &[launch, end, method] : events) {
      int64_t start = std::chrono::nanoseconds(end - events[0].end).count() +
                      events[0].launch.nanoseconds - launch.nanoseconds;
      json::Object details;
      if (method.empty()) {
        int64_t amount = launch.operations + launch.bytes;
        details[launch.operations ? "operations" : "bytes"] = amount;
        details[launch.operations ? "GFLOP/s" : "GB/s"] =
            static_cast<double>(amount) /
            static_cast<double>(std::max<int64_t>(launch.nanoseconds, 1));
        details["source"] = text(StringRef(launch.where).trim());
      }
      stream.value(json::Object{{"name", text(method.empty() ? usersLine(launch.where) : method)},
                                {"cat", !method.empty()     ? "call"
                                        : launch.operations ? "matmul"
                                                            : "kernel"},
                                {"ph", "X"},
                                {"ts", static_cast<double>(start) / 1e3},
                                {"dur", static_cast<double>(launch.nanoseconds) / 1e3},
                                {"pid", 1},
                                {"tid", 1},
                                {"args", std::move(details)}});
    }
  });
}

} // namespace quench
