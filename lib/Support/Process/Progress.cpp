#include "lib/Support/Process/Progress.h"

#include "llvm/Support/Process.h"

#include <chrono>
#include <fmt/format.h>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <unistd.h>

using llvm::sys::Process;

namespace quench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kDelay(2);
constexpr std::chrono::milliseconds kTick(200);
const Clock::time_point start = Clock::now();

std::optional<int> descriptorToShowOn() {
  if (std::optional<std::string> chosen = Process::GetEnv("QUENCH_PROGRESS_FD")) {
    int number = 0;
    return llvm::StringRef(*chosen).getAsInteger(10, number) ? std::nullopt : std::optional(number);
  }
  bool isTerminal = Process::StandardErrIsDisplayed() && Process::GetEnv("TERM") != "dumb";
  return isTerminal ? std::optional(STDERR_FILENO) : std::nullopt;
}

/// Never destroyed, as its thread runs until the process ends.
class Line {
public:
  explicit Line(int descriptor) : descriptor(descriptor) {
    // Unlike std::thread, this can fail quietly: a compilation needs no progress.
    if (pthread_t thread{}; pthread_create(&thread, nullptr, tick, this) == 0)
      pthread_detach(thread);
  }

  void setStep(std::string text) {
    std::scoped_lock lock(turn);
    step = std::move(text);
    if (step.empty())
      draw("");
  }

private:
  [[noreturn]] static void *tick(void *line) {
    for (std::this_thread::sleep_until(start + kDelay);; std::this_thread::sleep_for(kTick))
      static_cast<Line *>(line)->refresh();
  }

  void refresh() {
    std::scoped_lock lock(turn);
    auto elapsed = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start);
    if (!step.empty())
      draw(fmt::format("quench: {} ({} s)", step, elapsed.count()));
  }

  /// A notebook knows no escape codes, so spaces cover what was there.
  void draw(const std::string &text) {
    if (text == shown)
      return;
    std::string bytes = fmt::format("\r{:{}}{}", text, shown.size(), text.empty() ? "\r" : "");
    if (write(descriptor, bytes.data(), bytes.size()) >= 0)
      shown = text;
  }

  int descriptor;
  std::mutex turn;
  std::string step, shown;
};

} // namespace

void showProgress(const llvm::Twine &text) {
  static const std::optional<int> descriptor = descriptorToShowOn();
  static Line *const line = descriptor ? new Line(*descriptor) : nullptr;
  if (line)
    line->setStep(text.str());
}

} // namespace quench
