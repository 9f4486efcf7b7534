// A model's instance as Python's threads share it: they take turns, also across a fork.
#pragma once

#include "python/native/Cancellation.h"
#include "python/native/TorchArguments.h"

#include <mutex>

namespace quench::python {

struct Session {
  Session(Library api, int32_t threads);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session() { api->destroy(instance); }

  /// Waits without the GIL, which the thread that is ahead will need.
  std::unique_lock<std::timed_mutex> acquire();
  /// Whether a new instance would act otherwise.
  bool hasState() const { return wasSeededOrLoaded || api->version < 5 || api->has_state(); }

  Library api;
  int32_t threads;
  QuenchInstance *instance;
  TorchArguments torchArguments;
  Cancellation cancellation;
  std::timed_mutex busy;
  bool wasSeededOrLoaded = false, hasLostState = false;
};

/// A session that another thread is using stays half changed in the child of a fork. So the fork
/// waits a while for a call whose state matters, and the child gets a new session in place of each
/// that is still busy.
class ForkSafeSession {
public:
  ForkSafeSession(Library api, int32_t threads);
  ForkSafeSession(const ForkSafeSession &) = delete;
  ForkSafeSession &operator=(const ForkSafeSession &) = delete;
  ~ForkSafeSession();

  Session *operator->() const { return session.get(); }

  static void registerHooks();

private:
  static void beforeFork();
  static void afterForkInChild();

  std::shared_ptr<Session> session;
};

} // namespace quench::python
