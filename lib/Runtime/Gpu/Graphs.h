// Submits runs of launches. One that recurs becomes a CUDA graph, which costs the host and the GPU
// far less for each kernel.
#pragma once

#include "lib/Runtime/Gpu/Card.h"

namespace quench::runtime {

struct QueuedLaunch {
  cuda::Handle function;
  uint32_t blocks, threads, sharedBytes;
  size_t parameterBytes;
  char *parameters;
};

/// Starts each by itself.
cuda::Result launchEach(const QueuedLaunch *run, int32_t count, cuda::Handle stream);

/// Its functions need the context.
class Graphs {
public:
  explicit Graphs(const Source &source) : source(source) {}

  cuda::Result launch(const QueuedLaunch *run, int32_t count, cuda::Handle stream);
  /// A model's layers repeat one run on other weights, so a run's place since this call is a part
  /// of what it is known by. Each layer then has its own graph.
  void restart() { place = 0; }
  void clear();

private:
  struct Graph;
  struct Entry {
    uint64_t key, lastUse;
    int32_t sightings;
    Graph *graph;
  };
  static constexpr int32_t kEntries = 128;

  Entry &entryFor(const QueuedLaunch *run, int32_t count);
  Graph *build(const QueuedLaunch *run, int32_t count);
  void forget(Entry &entry);

  const Source &source;
  Entry entries[kEntries] = {};
  uint64_t uses = 0, place = 0;
};

} // namespace quench::runtime
