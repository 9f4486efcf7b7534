#include "lib/Import/Onnx/NodeOrder.h"

#include "lib/Formats/BadFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace quench::onnx_file {
namespace {

/// Its inputs, and what its subgraphs read from outside themselves.
void addReadNames(const onnx::NodeProto &node, std::vector<StringRef> &names) {
  append_range(names, node.input());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    const onnx::GraphProto &graph = attribute.g();
    std::vector<StringRef> inner;
    StringSet<> own;
    for (const onnx::ValueInfoProto &input : graph.input())
      own.insert(input.name());
    for (const onnx::TensorProto &initializer : graph.initializer())
      own.insert(initializer.name());
    for (const onnx::NodeProto &nested : graph.node()) {
      addReadNames(nested, inner);
      own.insert_range(nested.output());
    }
    for (const onnx::ValueInfoProto &output : graph.output())
      inner.push_back(output.name());
    copy_if(inner, std::back_inserter(names), [&](StringRef name) { return !own.contains(name); });
  }
}

class Search {
public:
  explicit Search(const Nodes &nodes) : nodes(nodes), states(nodes.size()) {
    for (auto [index, node] : enumerate(nodes))
      for (const std::string &output : node.output())
        if (!output.empty() && !makers.try_emplace(output, index).second)
          throw BadFile("is damaged: the value '" + output + "' is defined twice");
  }

  void visit(StringRef value) {
    if (auto found = makers.find(value); found != makers.end())
      visit(found->second);
  }

  // Without recursion, as a chain of nodes may be as long as the graph.
  void visit(int first) {
    enter(first);
    while (!stack.empty()) {
      auto &[index, unread] = stack.back();
      if (unread.empty()) {
        states[index] = Done;
        order.push_back(index);
        stack.pop_back();
        continue;
      }
      auto found = makers.find(unread.back());
      unread.pop_back();
      if (found != makers.end() && states[found->second] == Entered)
        throw BadFile("is damaged: the value '" + found->first() + "' depends on itself");
      if (found != makers.end())
        enter(found->second);
    }
  }

  std::vector<int> order;

private:
  enum State { New, Entered, Done };

  void enter(int index) {
    if (states[index] != New)
      return;
    states[index] = Entered;
    addReadNames(nodes[index], stack.emplace_back(index, std::vector<StringRef>()).second);
  }

  const Nodes &nodes;
  StringMap<int> makers;
  std::vector<State> states;
  std::vector<std::pair<int, std::vector<StringRef>>> stack;
};

} // namespace

std::vector<int> orderOf(const Nodes &nodes, ArrayRef<StringRef> outputs) {
  Search needed(nodes), sorted(nodes);
  for (StringRef output : outputs)
    needed.visit(output);
  sort(needed.order);
  for (int index : needed.order)
    sorted.visit(index);
  return sorted.order;
}

} // namespace quench::onnx_file
