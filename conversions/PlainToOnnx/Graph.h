// An ONNX graph while it is built. Equal nodes and constants are made once.
#pragma once

#include "mlir/IR/Builders.h"

#include <deque>
#include <map>

namespace quench::onnx_exit {

struct Node;

/// A named value. Its element is a type of nd, or else an unsigned integer.
struct Tensor {
  mlir::Type element;
  std::string name; ///< Empty until the file is written, except at the ends.
  Node *producer = nullptr;

  /// A constant has either stored elements or bytes of its own. So has the state's first value.
  mlir::ElementsAttr stored;
  std::optional<std::string> bytes;
  llvm::SmallVector<int64_t> shape;
  bool isInput = false;

  bool isConstant() const { return !isInput && (stored || bytes); }
  /// Of a constant with one int64.
  std::optional<int64_t> integer() const;
};
using Wire = Tensor *;
using Wires = llvm::SmallVector<Wire>;

/// An input or an output of a graph.
struct Port {
  Wire wire;
  std::optional<llvm::SmallVector<int64_t>> shape;
  llvm::SmallVector<std::string> sizeNames;
  bool isSequence = false;
};

struct Graph {
  Graph *parent = nullptr;
  std::vector<Node *> nodes;
  std::vector<Port> inputs, outputs;
  std::map<std::tuple<std::string, Wires, const void *>, Wire> known;
};

struct Node {
  std::string type, name;
  Wires inputs, outputs;        ///< An input that is left out is null.
  mlir::DictionaryAttr options; ///< A type stands for its number.
  llvm::SmallVector<std::pair<llvm::StringRef, Graph *>, 0> bodies;
};

using Options = llvm::ArrayRef<std::pair<llvm::StringRef, mlir::Attribute>>;

class GraphBuilder : public mlir::Builder {
public:
  GraphBuilder(mlir::MLIRContext *context, bool storesInt32)
      : Builder(context), graph(&graphs.emplace_back()), storesInt32(storesInt32) {}

  Wire newWire(mlir::Type element) { return &tensors.emplace_back(Tensor{element}); }
  Graph *newGraph() { return &graphs.emplace_back(Graph{graph}); }
  Node *node(llvm::StringRef type, llvm::ArrayRef<Wire> inputs, mlir::TypeRange results,
             Options options = {});
  /// With no element type, the result has that of the first input.
  Wire op(llvm::StringRef type, llvm::ArrayRef<Wire> inputs, Options options = {},
          mlir::Type element = {});

  Wire constant(mlir::ElementsAttr elements);
  Wire integers(llvm::ArrayRef<int64_t> values, mlir::Type element = {}, bool isScalar = false);
  Wire integer(int64_t value, mlir::Type element = {}) { return integers(value, element, true); }
  /// Of any element type that can hold it.
  Wire number(double value, mlir::Type element);
  /// The same constant in int32. Null if it does not fit.
  Wire narrowed(Wire constant);

  Wire cast(Wire x, mlir::Type element);
  /// Of scalars of int64.
  Wire vector(llvm::ArrayRef<Wire> numbers);
  Wire unsqueeze(Wire x, llvm::ArrayRef<int64_t> axes);
  Wire squeeze(Wire x, llvm::ArrayRef<int64_t> axes);
  Wire reshape(Wire x, llvm::ArrayRef<Wire> sizes);
  Wire slice(Wire x, int64_t axis, Wire start, Wire end);
  Wire concat(llvm::ArrayRef<Wire> parts, int64_t axis);
  /// On scalars of int64, with constants folded.
  Wire add(Wire a, Wire b);
  Wire sub(Wire a, Wire b);
  Wire mul(Wire a, Wire b);

  mlir::Attribute option(int64_t value) { return getI64IntegerAttr(value); }

private:
  std::deque<Graph> graphs;

public:
  Graph *graph;
  bool storesInt32;

private:
  Wire ownConstant(mlir::Type element, llvm::ArrayRef<int64_t> shape, llvm::StringRef bytes);
  /// Computes a constant of int64 from ones of int32.
  Wire widened(Wire constant);

  std::deque<Tensor> tensors;
  std::deque<Node> nodes;
  llvm::DenseMap<mlir::Attribute, Wire> storedConstants;
  std::map<std::tuple<const void *, llvm::SmallVector<int64_t>, std::string>, Wire> ownConstants;
};

} // namespace quench::onnx_exit
