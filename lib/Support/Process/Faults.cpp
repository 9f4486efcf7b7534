#include "lib/Support/Process/Faults.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <map>
#include <unistd.h>

using namespace llvm;

namespace quench {
namespace {

/// Removes the unfinished outputs. It allocates nothing and takes no lock.
void giveUp(StringRef message) {
  sys::RunInterruptHandlers();
  for (StringRef part : {StringRef("error: "), message, StringRef("\n")})
    if (write(STDERR_FILENO, part.data(), part.size()) < 0)
      return;
}

[[noreturn]] void endForMemory() {
  giveUp("out of memory");
  _exit(kBadInput);
}

/// A shell stops a script only if the program has died of the signal.
void endBySignal(int number) {
  giveUp("interrupted");
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void onFatalError(void *, const char *reason, bool) {
  if (StringRef(reason).starts_with("pthread_create")) {
    giveUp("cannot start a thread: out of memory, or too many processes");
    _exit(kBadInput);
  }
  giveUp(reason);
}

} // namespace

void handleFaults(int &argc, char **&argv) {
  // LLVM would also catch those that `nohup` and the like have asked to ignore.
  std::map<int, bool> isIgnored;
  for (int number : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    isIgnored[number] = inherited.sa_handler == SIG_IGN;
  }
  static InitLLVM process(argc, argv);
  setBugReportMsg("This is a fault in Quench. Please report it, with the text below.\n");
  for (auto [number, ignored] : isIgnored)
    std::signal(number, ignored ? SIG_IGN : endBySignal);
  std::signal(SIGXFSZ, SIG_IGN); // The write then fails, as on a full disk.
  std::set_new_handler(endForMemory);
  install_bad_alloc_error_handler([](void *, const char *, bool) { endForMemory(); });
  install_fatal_error_handler(onFatalError);
}

void blameCrashOnInput(StringRef message, function_ref<void()> work) {
  static StringRef blame;
  blame = message;
  struct sigaction ours{};
  ours.sa_flags = SA_ONSTACK; // On LLVM's spare stack, as ours may have overflowed.
  ours.sa_handler = [](int) {
    giveUp(blame);
    _exit(kBadInput);
  };
  std::map<int, struct sigaction> earlier;
  for (int number : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE})
    sigaction(number, &ours, &earlier[number]);
  auto restoration = make_scope_exit([&] {
    for (const auto &[number, action] : earlier)
      sigaction(number, &action, nullptr);
  });
  work();
}

} // namespace quench
