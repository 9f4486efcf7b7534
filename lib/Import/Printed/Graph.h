// A printed graph as it is written, before any meaning is given to it.
#pragma once

#include "lib/Import/Printed/Text.h"
#include "lib/Support/DType.h"

#include <map>

namespace quench::printed {

using Sizes = std::vector<std::optional<int64_t>>;

struct Type {
  enum Kind {
    None,
    Bool,
    Int,
    Float,
    Complex,
    Number,
    Str,
    Device,
    Any,
    Tensor,
    List,
    Optional,
    Tuple,
    Dict,
    Union,
    Future,
    Enum,
    Class,
    Other
  };

  Kind kind = Any;
  std::vector<Type> items;
  StringRef name;
  std::optional<DType> dtype;
  std::optional<Sizes> sizes;
  bool requiresGrad = false;
  bool namesDevice = false;
  bool isInAngles = false; ///< As in ClassType<Net>.

  const Type &withoutOptional() const { return kind == Optional ? items[0] : *this; }
};

struct Value {
  StringRef name;
  Type type;
};

struct Node;

struct Block {
  StringRef place;
  std::vector<Value> inputs;
  std::vector<Node> nodes;
  std::vector<StringRef> outputs;
  bool isWhole = false; ///< The text goes on to its end.
  bool hasBraces = false;
};

struct Node {
  StringRef kind;
  std::vector<Value> outputs;
  /// Only the node's kind and type tell how the text of an attribute is to be read.
  std::vector<std::pair<StringRef, StringRef>> attributes;
  std::vector<StringRef> inputs;
  std::vector<Block> blocks;

  std::optional<StringRef> attribute(StringRef name) const;
};

struct Graph {
  Block body;
  std::map<StringRef, Block> subgraphs; ///< By the kind of the node that calls each.
  std::optional<StringRef> cutOff;      ///< The last line of a graph that does not end.
  std::optional<StringRef> next;        ///< Another graph, further on in the text.
};

/// The text from the start of its first graph on, if it has one.
std::optional<StringRef> findGraph(StringRef text);

/// These throw a Misprint.
Graph parseGraph(StringRef text);
Type parseType(Cursor &cursor, int depth = 0);

/// The dtype that LibTorch calls Float, Long and so on.
std::optional<DType> dtypeNamed(StringRef name);

/// As `--input` spells the type, with ? for each dynamic size. Nothing if print has left more open.
std::optional<std::string> inputSpelling(const Type &type);

} // namespace quench::printed
