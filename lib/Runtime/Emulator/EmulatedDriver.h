// The parts of the emulated driver. It does its work at once, but a GPU may do it at any time until
// it is waited for. So the parts keep track of what is known to have happened, and of what is not.
#pragma once

#include "lib/Runtime/Emulator/Emulator.h"

namespace quench::runtime::emulator {

/// As test/support/emulated_gpu.py reads them.
inline struct Counts {
  int64_t launches, waits;
  int64_t submissions; ///< Of a kernel by itself, or of a graph.
  int64_t updates, graphs, contextWaits, pushes;
} counts;

/// The first is reported by the next wait, and by every call after it.
void noteFault(cuda::Result fault);
bool hasFault();

/// Objects whose handles are their addresses.
template <typename T>
class Registry {
public:
  T *make() {
    void *memory = platform::allocate(sizeof(Link));
    return memory ? &(first = new (memory) Link{first})->object : nullptr;
  }
  T *find(cuda::Handle handle) { return *linkTo(handle) ? static_cast<T *>(handle) : nullptr; }
  cuda::Result destroy(cuda::Handle handle) {
    Link **link = linkTo(handle), *found = *link;
    if (!found)
      return cuda::InvalidHandle;
    *link = found->next;
    platform::free(found);
    return cuda::Success;
  }

private:
  struct Link {
    Link *next;
    T object;
  } *first = nullptr;

  Link **linkTo(cuda::Handle handle) {
    Link **link = &first;
    while (*link && &(*link)->object != handle)
      link = &(*link)->next;
    return link;
  }
};

//===-- Streams.cpp ---------------------------------------------------------------------------===//

/// When a piece of work was given to a stream. The zero moment is behind everything.
struct Moment {
  int32_t stream;
  uint64_t tick;
};

struct Graph;
cuda::Result createStream(cuda::Handle *stream, unsigned flags);
cuda::Result destroyStream(cuda::Handle stream);
/// Where the stream keeps the graph that it is being captured into. Null if there is no such
/// stream.
Graph **captureOf(cuda::Handle stream);
/// Gives false if no stream is being captured.
bool invalidateCaptures();

/// The work that follows is the stream's next.
void beginWork(cuda::Handle stream);
inline Moment present;
bool isBeforeNow(Moment moment);
bool wasWaitedFor(Moment moment);
void waitForStream(cuda::Handle stream);
void waitForAll();

cuda::Result createEvent(cuda::Handle *event, unsigned flags);
cuda::Result destroyEvent(cuda::Handle event);
cuda::Result record(cuda::Handle event, cuda::Handle stream);
cuda::Result orderAfter(cuda::Handle stream, cuda::Handle event);
cuda::Result waitForEvent(cuda::Handle event);
cuda::Result elapsed(float *milliseconds, cuda::Handle start, cuda::Handle end);

//===-- Memory.cpp: addresses on the GPU are not valid on the host, nor the host's on the GPU -===//

cuda::Result allocate(cuda::Pointer *memory, size_t bytes);
cuda::Result free(cuda::Pointer memory);
cuda::Result allocatePinned(void **memory, size_t bytes);
cuda::Result freePinned(void *memory);
/// Zero unless these bytes are pinned.
cuda::Pointer mappedAddress(const void *memory, size_t bytes);
bool isAllocated(cuda::Pointer address, size_t bytes);
/// Where the present work finds these bytes, or null unless they lie in one allocation.
char *translate(cuda::Pointer address, size_t bytes);

//===-- Transfers.cpp: the host's memory, pinned or not, is used at any time before the wait --===//

void noteRead(const void *host, size_t bytes);
/// Gives room for what the host will find there after it has waited.
char *deferWrite(void *host, size_t bytes);
/// Ends those that have been waited for.
void endTransfers();
bool isInTransfer(const void *host, size_t bytes);

//===-- Work.cpp ------------------------------------------------------------------------------===//

struct Work {
  enum Kind { Kernel, Upload, Download, Copy, Fill } kind;
  cuda::Pointer to, from; ///< Either may be the host's. A fill has its value in `from`.
  size_t bytes;
  cuda::Handle function;
  unsigned blocks, threads, sharedBytes;
  alignas(16) char parameters[4096];
};

cuda::Result loadModule(cuda::Handle *module, const void *image);
cuda::Result unloadModule(cuda::Handle module);
cuda::Result findFunction(cuda::Handle *function, cuda::Handle module, const char *name);
cuda::Result setFunctionAttribute(cuda::Handle function, int which, int value);

cuda::Result describe(const cuda::KernelNode &kernel, Work &work);
cuda::Result validate(const Work &work);
void perform(const Work &work, cuda::Handle stream);

//===-- Graphs.cpp: each is one chain of work -------------------------------------------------===//

struct Graph {
  struct Node;
  Node *first, *last;
  uint64_t number;
  bool isInvalid;
};

cuda::Result createGraph(cuda::Handle *graph);
cuda::Result destroyGraph(cuda::Handle graph);
cuda::Result append(Graph &graph, const Work &work);
cuda::Result addNode(cuda::Handle *node, cuda::Handle graph, const cuda::Handle *before,
                     size_t count, const cuda::KernelNode &kernel);
cuda::Result instantiate(cuda::Handle *executable, cuda::Handle graph);
cuda::Result destroyExecutable(cuda::Handle executable);
cuda::Result updateNode(cuda::Handle executable, cuda::Handle node, const cuda::KernelNode &kernel);
cuda::Result launchGraph(cuda::Handle executable, cuda::Handle stream);

} // namespace quench::runtime::emulator
