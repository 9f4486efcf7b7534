// Translates an ONNX model into a ts module. Each of its steps may throw a BadFile.
#pragma once

#include "lib/Import/Builder/FunctionBuilder.h"
#include "lib/Import/Builder/ImportedModel.h"
#include "lib/Import/Onnx/NodeOrder.h"
#include "lib/Import/Onnx/Tensors.h"

#include "llvm/ADT/StringSet.h"

#include <variant>

namespace quench::onnx_file {

using llvm::StringRef;
using Values = FunctionBuilder::Values;

/// The names of one graph, or of one call of a function.
struct Scope {
  const Scope *outer = nullptr;
  /// A constant is made anew at each use, so one that is never used costs nothing.
  llvm::StringMap<
      std::variant<mlir::Value, const onnx::TensorProto *, const onnx::SparseTensorProto *>>
      values;
};

/// A node, with the attributes that the calls around it have given it.
struct Node {
  const onnx::NodeProto &proto;
  StringRef domain; ///< Empty for ONNX's own.
  int64_t opset;
  Values inputs; ///< None for one that is left out.
  llvm::MapVector<StringRef, const onnx::AttributeProto *> attributes;
  size_t outputs; ///< Up to the last that has a name.
};

class Importer {
public:
  Importer(mlir::MLIRContext *context, StringRef path, const onnx::ModelProto &file);

  ImportedModel run();

private:
  using Opsets = llvm::StringMap<int64_t>;
  using Imports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

  /// The model's graph, or one call of a function.
  struct Frame {
    Opsets opsets;
    llvm::MapVector<StringRef, const onnx::AttributeProto *> attributes;
    std::optional<mlir::Location> caller;
  };

  //===-- ImportGraph.cpp ---------------------------------------------------------------------===//

  static Opsets opsetsOf(const Imports &imports);
  Values body(Scope &own, const Nodes &nodes, llvm::ArrayRef<StringRef> outputs);
  Values graph(const onnx::GraphProto &graph, Scope &own);
  /// The graph that is an attribute of the node, which must give `outputs` values.
  Values subgraph(const Node &node, StringRef name, mlir::ValueRange inputs, size_t outputs);
  Values callFunction(const Node &node, const onnx::FunctionProto &function);
  Node resolve(const onnx::NodeProto &proto);
  mlir::Value lookUp(StringRef name);
  mlir::Location locationOf(const onnx::NodeProto &proto, int index);
  void require(const Node &node, bool holds, const llvm::Twine &problem) const;

  //===-- ImportArguments.cpp -----------------------------------------------------------------===//

  mlir::Value addArgument(const onnx::ValueInfoProto &input);
  /// Gives null if Quench has no such type.
  mlir::Type declaredType(const onnx::TypeProto &type);
  /// Gives nothing if the file leaves a rank open.
  std::optional<InputType> inputType(const onnx::TypeProto &type);

  //===-- ImportOperators.cpp -----------------------------------------------------------------===//

  Values node(const Node &node);
  mlir::Value constantNode(const Node &node);
  Values operatorNode(const Node &node);
  mlir::Value attributeValue(const onnx::AttributeProto &attribute);
  mlir::Value tensor(const onnx::TensorProto &tensor);
  mlir::Value unsupported(const llvm::Twine &what);

  //===-- ImportControlFlow.cpp ---------------------------------------------------------------===//

  Values ifNode(const Node &node);
  Values loopNode(const Node &node);
  Values scanNode(const Node &node);
  Values scan(const Node &node, mlir::ValueRange inputs);
  Values sequenceMapNode(const Node &node);
  /// Of a scan's output, which the body declares.
  mlir::Value stacked(mlir::Value list, const onnx::ValueInfoProto &declared, int64_t axis,
                      bool isReversed);

  mlir::MLIRContext *context;
  StringRef path;
  const onnx::ModelProto &file;
  ImportedModel model{.kind = ImportedModel::Onnx};
  ModuleBuilder declarations;
  FunctionBuilder builder;
  Tensors tensors;

  std::map<std::tuple<StringRef, StringRef, StringRef>, const onnx::FunctionProto *> functions;
  const Frame *frame = nullptr;
  Scope *scope = nullptr;
  int64_t nodeCount = 0, depth = 0;
};

} // namespace quench::onnx_file
