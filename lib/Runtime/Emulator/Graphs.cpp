// The emulator's graphs, and their executable copies.
#include "lib/Runtime/Emulator/EmulatedDriver.h"

namespace quench::runtime::emulator {

using namespace cuda;

struct Graph::Node {
  Node *next;
  Node *original; ///< Of an executable's.
  Work work;
};

namespace {

struct Executable {
  Graph copy;
  Handle definition;
  uint64_t definitionNumber;
};
Registry<Graph> graphs;
Registry<Executable> executables;

void clear(Graph &graph) {
  while (Graph::Node *node = graph.first) {
    graph.first = node->next;
    platform::free(node);
  }
}

} // namespace

Result createGraph(Handle *graph) {
  static uint64_t number = 0;
  Graph *made = graphs.make();
  if (made)
    made->number = ++number;
  return (*graph = made) ? Success : OutOfMemory;
}

Result destroyGraph(Handle graph) {
  if (Graph *found = graphs.find(graph))
    clear(*found);
  return graphs.destroy(graph);
}

Result append(Graph &graph, const Work &work) {
  void *memory = platform::allocate(sizeof(Graph::Node));
  if (!memory)
    return OutOfMemory;
  auto *node = new (memory) Graph::Node{nullptr, nullptr, work};
  (graph.last ? graph.last->next : graph.first) = node;
  graph.last = node;
  return Success;
}

Result addNode(Handle *node, Handle graph, const Handle *before, size_t count,
               const KernelNode &kernel) {
  Graph *found = graphs.find(graph);
  if (!found || count != (found->last ? 1 : 0) || (count > 0 && *before != found->last))
    return InvalidValue;
  Work work;
  Result result = describe(kernel, work);
  result = result ? result : append(*found, work);
  *node = found->last;
  return result;
}

Result instantiate(Handle *executable, Handle graph) {
  Graph *found = graphs.find(graph);
  if (!found)
    return InvalidValue;
  Executable *made = executables.make();
  if (!made)
    return OutOfMemory;
  *made = {{}, graph, found->number};
  ++counts.graphs;
  for (Graph::Node *node = found->first; node; node = node->next) {
    if (Result result = append(made->copy, node->work)) {
      destroyExecutable(made);
      return result;
    }
    made->copy.last->original = node;
  }
  *executable = made;
  return Success;
}

Result destroyExecutable(Handle executable) {
  if (Executable *found = executables.find(executable)) {
    clear(found->copy);
    --counts.graphs;
  }
  return executables.destroy(executable);
}

/// The node must still be in its graph, and CUDA 11.0 cannot change its function.
Result updateNode(Handle executable, Handle node, const KernelNode &kernel) {
  Executable *found = executables.find(executable);
  Graph *definition = found ? graphs.find(found->definition) : nullptr;
  if (!definition || definition->number != found->definitionNumber)
    return InvalidValue;
  ++counts.updates;
  for (Graph::Node *each = found->copy.first; each; each = each->next)
    if (each->original == node && each->work.function == kernel.function)
      return describe(kernel, each->work);
  return InvalidValue;
}

Result launchGraph(Handle executable, Handle stream) {
  Executable *found = executables.find(executable);
  if (!found)
    return InvalidValue;
  ++counts.submissions;
  for (Graph::Node *node = found->copy.first; node; node = node->next)
    perform(node->work, stream);
  return Success;
}

} // namespace quench::runtime::emulator
