// Parses blocks and nodes. Indentation plays no part, as each block ends in a line of its own.
#include "lib/Import/Printed/Graph.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace quench::printed {
namespace {

constexpr int kMaxBlockDepth = 200;

/// A name is whatever the user called an input or a module, so only what follows it ends it.
StringRef name(Cursor &cursor, size_t length) {
  StringRef result = cursor.rest.take_front(length).split('\n').first.rtrim();
  if (result.empty())
    cursor.fail("expected the name of a value");
  cursor.rest = cursor.rest.drop_front(result.size());
  return result;
}

Value definition(Cursor &cursor) {
  cursor.expect("%");
  Value value{name(cursor, cursor.rest.split('\n').first.find(" :"))};
  cursor.expect(":");
  value.type = parseType(cursor);
  return value;
}

std::vector<StringRef> uses(Cursor &cursor) {
  std::vector<StringRef> names;
  cursor.expect("(");
  cursor.sequence(")", [&] {
    cursor.expect("%");
    names.push_back(name(cursor, cursor.rest.find_first_of(",)")));
  });
  return names;
}

Node statement(Cursor &cursor) {
  Node node;
  if (!cursor.sees("%") && !cursor.sees("="))
    cursor.fail("expected a node, as in `%y : Tensor = aten::relu(%x)`, or the end of a block");
  cursor.sequence("=", [&] { node.outputs.push_back(definition(cursor)); });
  node.kind = cursor.word(":^.");
  if (node.kind.starts_with("^")) { // A Python function, and its arguments that are no values.
    cursor.expect("(");
    cursor.balanced(")");
    cursor.expect(")");
  } else if (node.kind.split("::").first.empty() || node.kind.split("::").second.empty() ||
             node.kind.contains('.')) {
    throw Misprint{node.kind, "expected an operator, such as aten::relu"};
  }
  if (cursor.take("["))
    cursor.sequence("]", [&] {
      StringRef key = cursor.word();
      cursor.expect("=");
      node.attributes.emplace_back(key, cursor.balanced(",]"));
    });
  node.inputs = uses(cursor);
  // The scope and the source comment take the rest of the line.
  if (cursor.sees(",") || cursor.sees("#"))
    cursor.rest = cursor.rest.drop_until([](char c) { return c == '\n'; });
  return node;
}

/// Fills in the result as it goes, so that what comes before a cut is kept. PyTorch 1.0 has braces
/// around a block, and no commas between a graph's inputs.
void block(Cursor &cursor, Block &result, int depth) {
  if (depth > kMaxBlockDepth)
    cursor.fail("blocks are nested more than " + Twine(kMaxBlockDepth) + " deep");
  result.place = cursor.word();
  cursor.expect("(");
  for (; !cursor.take(")"); cursor.take(","))
    result.inputs.push_back(definition(cursor));
  result.hasBraces = cursor.take("{");
  if (!result.hasBraces)
    cursor.expect(":");
  while (!cursor.take(depth == 0 ? "return" : "->")) {
    Node &node = result.nodes.emplace_back(statement(cursor));
    while (cursor.sees("block"))
      block(cursor, node.blocks.emplace_back(), depth + 1);
  }
  result.outputs = uses(cursor);
  result.isWhole = true;
  if (result.hasBraces) {
    cursor.take(";");
    cursor.take("}");
  }
}

/// Whether a later line is still part of the graph, or all that follows is other text.
bool goesOn(StringRef rest) {
  for (StringRef line : split(rest.split('\n').second, '\n')) {
    line = line.ltrim();
    if (findGraph(line))
      break;
    if ((line.starts_with("%") && line.contains(" : ")) || line.starts_with("return (%"))
      return true;
  }
  return false;
}

} // namespace

std::optional<StringRef> Node::attribute(StringRef name) const {
  for (auto [key, text] : attributes)
    if (key == name)
      return text;
  return std::nullopt;
}

std::optional<StringRef> findGraph(StringRef text) {
  constexpr StringLiteral kStart = "graph(";
  for (size_t at = text.find(kStart); at != StringRef::npos; at = text.find(kStart, at + 1)) {
    Cursor inputs(text.drop_front(at + kStart.size()));
    bool isWord = at == 0 || !(isAlnum(text[at - 1]) || StringRef("_.").contains(text[at - 1]));
    if (isWord && (inputs.sees("%") || (inputs.take("):") && inputs.sees("%"))))
      return text.drop_front(at);
  }
  return std::nullopt;
}

Graph parseGraph(StringRef text) {
  Graph graph;
  Cursor cursor(text);
  try {
    block(cursor, graph.body, 0);
    while (cursor.take("with ")) {
      StringRef kind = cursor.word(":");
      if (!cursor.take("=") || !cursor.sees("graph("))
        break;
      block(cursor, graph.subgraphs[kind], 0);
    }
  } catch (const Misprint &misprint) {
    size_t read = misprint.place.data() - text.data();
    // A `return` inside a block is a mistake, and no cut.
    if (StringRef rest = text.drop_front(read);
        goesOn(rest) || rest.ltrim().starts_with("return (%"))
      throw;
    graph.cutOff = text.take_front(read).rtrim().take_back();
  }
  graph.next = findGraph(cursor.rest);
  return graph;
}

} // namespace quench::printed
