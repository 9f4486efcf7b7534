#include "python/native/Session.h"

#include <unordered_set>

namespace quench::python {
namespace {

/// A call may never end, and the fork may have nothing to do with the model.
constexpr std::chrono::seconds kMaxForkDelay(2);

/// Only `gate` is used without the GIL.
struct Forks {
  std::unordered_set<ForkSafeSession *> sessions;
  std::vector<std::shared_ptr<Session>> locked;
  std::mutex gate; ///< Held during a fork, so that a busy thread does not begin call after call.
  bool isUnderWay = false;
};
Forks &forks = *new Forks; // Other threads may still use it at exit.

void afterFork() {
  if (!std::exchange(forks.isUnderWay, false))
    return;
  std::vector<std::shared_ptr<Session>> locked = std::exchange(forks.locked, {});
  for (const std::shared_ptr<Session> &session : locked)
    session->busy.unlock();
  forks.gate.unlock();
}

} // namespace

Session::Session(Library library, int32_t threads)
    : api(std::move(library)), threads(threads), instance(api->create(threads)),
      torchArguments(*api, instance) {
  if (!instance)
    throw std::bad_alloc();
  if (api->version >= 5) // A call from Python allocates anyway.
    api->keep_memory(instance, 0);
}

std::unique_lock<std::timed_mutex> Session::acquire() {
  while (forks.isUnderWay) {
    nb::gil_scoped_release others;
    std::lock_guard passing(forks.gate);
  }
  std::unique_lock lock(busy, std::try_to_lock);
  if (!lock) {
    nb::gil_scoped_release others;
    lock.lock();
  }
  return lock;
}

ForkSafeSession::ForkSafeSession(Library api, int32_t threads)
    : session(std::make_shared<Session>(std::move(api), threads)) {
  forks.sessions.insert(this);
}

ForkSafeSession::~ForkSafeSession() { forks.sessions.erase(this); }

void ForkSafeSession::beforeFork() {
  if (!forks.gate.try_lock()) {
    nb::gil_scoped_release others;
    forks.gate.lock();
  }
  forks.isUnderWay = true;
  std::vector<std::shared_ptr<Session>> running;
  for (ForkSafeSession *each : forks.sessions)
    if (each->session->hasState())
      (each->session->busy.try_lock() ? forks.locked : running).push_back(each->session);
  auto deadline = std::chrono::steady_clock::now() + kMaxForkDelay;
  for (const std::shared_ptr<Session> &session : running) {
    bool isLocked = [&] {
      nb::gil_scoped_release others;
      return session->busy.try_lock_until(deadline);
    }();
    if (isLocked)
      forks.locked.push_back(session);
  }
}

void ForkSafeSession::afterForkInChild() {
  afterFork();
  for (ForkSafeSession *each : forks.sessions) {
    if (std::unique_lock idle(each->session->busy, std::try_to_lock); idle)
      continue;
    // It can never be destroyed, but results from before the fork may still lie in its memory.
    const auto &abandoned = *new std::shared_ptr<Session>(each->session);
    each->session = std::make_shared<Session>(abandoned->api, abandoned->threads);
    each->session->hasLostState = abandoned->hasState();
  }
}

void ForkSafeSession::registerHooks() {
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(beforeFork),
      nb::arg("after_in_parent") = nb::cpp_function(afterFork),
      nb::arg("after_in_child") = nb::cpp_function(afterForkInChild));
}

} // namespace quench::python
