#include "lib/Runtime/Gpu/Graphs.h"

namespace quench::runtime {
namespace {

/// A graph gains nothing on a shorter run, and building one costs as much as several runs.
constexpr int32_t kMinGraphLaunches = 4, kSightingsToBuild = 3;
/// A long loop takes turns with so many graphs.
constexpr uint64_t kPlaces = 32;

/// A launch as the driver takes it.
class Description {
public:
  explicit Description(const QueuedLaunch &launch)
      : extra{reinterpret_cast<void *>(cuda::kParameterBuffer), launch.parameters,
              reinterpret_cast<void *>(cuda::kParameterBytes),
              const_cast<size_t *>(&launch.parameterBytes), nullptr},
        node{launch.function,    launch.blocks, 1,    1, launch.threads, 1, 1,
             launch.sharedBytes, nullptr,       extra} {}
  Description(const Description &) = delete;
  Description &operator=(const Description &) = delete;

  void *extra[5];
  const cuda::KernelNode node;
};

bool areEqual(const QueuedLaunch &a, const QueuedLaunch &b) {
  return a.blocks == b.blocks && a.threads == b.threads && a.sharedBytes == b.sharedBytes &&
         __builtin_memcmp(a.parameters, b.parameters, a.parameterBytes) == 0;
}

/// Keeps the target's own room for the parameters.
void assign(QueuedLaunch &target, const QueuedLaunch &source) {
  auto *room = static_cast<char *>(
      __builtin_memcpy(target.parameters, source.parameters, source.parameterBytes));
  target = source;
  target.parameters = room;
}

} // namespace

cuda::Result launchEach(const QueuedLaunch *run, int32_t count, cuda::Handle stream) {
  for (const QueuedLaunch *each = run; each < run + count; ++each)
    if (Description launch(*each);
        cuda::Result result = driver.launch(each->function, each->blocks, 1, 1, each->threads, 1, 1,
                                            each->sharedBytes, stream, nullptr, launch.extra))
      return result;
  return cuda::Success;
}

/// Its nodes follow it, and then their parameters.
struct Graphs::Graph {
  struct Node {
    cuda::Handle handle;
    QueuedLaunch launch;
  };

  Node *nodes() { return reinterpret_cast<Node *>(this + 1); }

  /// Gives false if the graph cannot be made to do this run.
  bool update(const QueuedLaunch *run, int32_t launches) {
    if (launches != count)
      return false;
    for (int32_t i = 0; i < count; ++i) {
      auto &[handle, launch] = nodes()[i];
      if (launch.function != run[i].function || launch.parameterBytes != run[i].parameterBytes)
        return false;
      if (areEqual(launch, run[i]))
        continue;
      assign(launch, run[i]);
      if (Description changed(launch); driver.updateNode(executable, handle, &changed.node))
        return false;
    }
    return true;
  }

  int32_t count;
  cuda::Handle definition, executable; ///< Updates name the definition's nodes.
};

Graphs::Entry &Graphs::entryFor(const QueuedLaunch *run, int32_t count) {
  uint64_t key = place++ % kPlaces + 1;
  for (int32_t i = 0; i < count; ++i) {
    key = (key ^ reinterpret_cast<uintptr_t>(run[i].function)) * 0x9e3779b97f4a7c15;
    key ^= key >> 32;
  }
  Entry *oldest = entries;
  for (Entry &entry : entries) {
    if (entry.key == key)
      return entry;
    oldest = entry.lastUse < oldest->lastUse ? &entry : oldest;
  }
  forget(*oldest);
  oldest->key = key;
  return *oldest;
}

/// The graph has no executable if the driver has refused it.
Graphs::Graph *Graphs::build(const QueuedLaunch *run, int32_t count) {
  size_t bytes = sizeof(Graph) + count * sizeof(Graph::Node);
  for (int32_t i = 0; i < count; ++i)
    bytes += run[i].parameterBytes;
  void *memory = source.allocate(bytes);
  if (!memory)
    return nullptr;
  auto *graph = new (memory) Graph{count};
  cuda::Result result = driver.createGraph(&graph->definition, 0);
  auto *room = reinterpret_cast<char *>(graph->nodes() + count);
  for (int32_t i = 0; i < count && result == cuda::Success; room += run[i++].parameterBytes) {
    Graph::Node *node = graph->nodes() + i;
    node->launch.parameters = room;
    assign(node->launch, run[i]);
    Description launch(run[i]);
    result = driver.addNode(&node->handle, graph->definition, i > 0 ? &node[-1].handle : nullptr,
                            i > 0, &launch.node);
  }
  if (result != cuda::Success ||
      driver.instantiate(&graph->executable, graph->definition, nullptr, nullptr, 0))
    graph->executable = nullptr;
  return graph;
}

/// The driver keeps an executable until its last launch has ended.
void Graphs::forget(Entry &entry) {
  if (Graph *graph = entry.graph) {
    if (graph->executable)
      driver.destroyExecutable(graph->executable);
    if (graph->definition)
      driver.destroyGraph(graph->definition);
    source.free(graph);
  }
  entry = {};
}

void Graphs::clear() {
  for (Entry &entry : entries)
    forget(entry);
}

cuda::Result Graphs::launch(const QueuedLaunch *run, int32_t count, cuda::Handle stream) {
  if (count < kMinGraphLaunches)
    return launchEach(run, count, stream);
  Entry &entry = entryFor(run, count);
  entry.lastUse = ++uses;
  if (entry.sightings < kSightingsToBuild && ++entry.sightings == kSightingsToBuild)
    entry.graph = build(run, count);
  if (!entry.graph || !entry.graph->executable)
    return launchEach(run, count, stream);
  if (entry.graph->update(run, count))
    return driver.launchGraph(entry.graph->executable, stream);
  forget(entry);
  return launchEach(run, count, stream);
}

} // namespace quench::runtime
