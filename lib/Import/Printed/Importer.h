// Translates a printed graph into a ts module. Each of its steps may throw a Misprint.
#pragma once

#include "dialects/ts/Ts.h"
#include "lib/Import/Builder/Constructs.h"
#include "lib/Import/Builder/FunctionBuilder.h"
#include "lib/Import/Builder/ImportedModel.h"
#include "lib/Import/Printed/Graph.h"
#include "lib/Import/Weights/Weights.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

namespace quench::printed {

constexpr const char *kOnnxAdvice =
    "the .onnx file of this export has the exact values; compile that, or give it with --weights";

/// A tensor as the text of a constant gives it.
struct TensorLiteral {
  std::optional<Weight> elements; ///< Nothing if print has left them out.
  bool isRounded = false;
};

/// Takes from `type` what the text does not say. Without a dtype, a whole number is an int64.
TensorLiteral parseTensor(Cursor &cursor, const Type &type);
std::string parseString(Cursor &cursor);
double parseFloat(StringRef text);

/// Print makes the name `x` unique as `x.1`.
StringRef withoutSerial(StringRef name);

/// The first and the last PyTorch that can have printed a graph. 1.13 is 113.
struct Versions {
  int first = 0, last = INT_MAX;
};

/// Goes by the graph's spellings, and by a line of the text that names the version.
Versions versionsOf(const Graph &graph, StringRef text);

/// Visits the block, and all that are nested in it.
void walk(const Block &block, llvm::function_ref<void(const Block &)> visit);

class Importer {
public:
  Importer(mlir::MLIRContext *context, const Text &text, const Graph &graph, const Weights &weights,
           ImportedModel &model);

  /// Leaves the model without a module, after a diagnostic, if the weights do not fit.
  void run(StringRef weightsPath, size_t typedArguments);

private:
  using Values = FunctionBuilder::Values;

  struct Defined {
    mlir::Value value;
    const Type *type;
  };

  /// A module whose attributes the graph reads, starting from `self`.
  struct Instance {
    std::string path; ///< As in self.encoder.0, which also names its class.
    llvm::MapVector<StringRef, mlir::Attribute> fields;
  };

  //===-- ImportGraph.cpp ---------------------------------------------------------------------===//

  void function(const Block &block, StringRef name, llvm::ArrayRef<bool> isWeight);
  /// Imports the nodes, and gives what the block yields.
  Values body(const Block &block);
  void define(const Value &value, mlir::Value result);
  /// The printed type, unless the value is known to have another.
  const Type &trueType(const Type &printed, mlir::Type actual);
  const Defined &lookUp(StringRef name) const;
  mlir::Type type(const Type &type);
  /// Has the evaluator hold the operation's results to the dtypes and sizes that print gives them.
  void expectPrinted(const Node &node, mlir::Operation *op);
  void declareClasses();
  mlir::Location at(StringRef place) const { return text.location(context, place); }
  /// Records that the graph cannot be compiled, as print has lost something.
  void gap(StringRef place, const llvm::Twine &message, const llvm::Twine &advice);

  //===-- ImportNodes.cpp ---------------------------------------------------------------------===//

  Values node(const Node &node);
  /// Checks what a front end would have, and reads the node's attributes. A submodule that is read
  /// gets the type of its own instance.
  ConstructAttributes checkConstruct(const Node &node, Construct construct,
                                     llvm::MutableArrayRef<mlir::Type> types, mlir::ValueRange in);
  mlir::Operation *languageNode(const Node &node, mlir::TypeRange types, mlir::ValueRange in);
  mlir::Operation *callNode(const Node &node, mlir::TypeRange types, mlir::ValueRange in);
  mlir::Operation *operatorNode(const Node &node, mlir::TypeRange types, Values in);
  mlir::Operation *callWithKeywords(const Node &node, mlir::TypeRange types, Values in);
  /// `enter` makes the values of the block's inputs, and `leave` changes what it yields.
  void region(const Block &block, mlir::Region &target, size_t yields,
              llvm::function_ref<Values(mlir::Block &)> enter = nullptr,
              llvm::function_ref<void(Values &)> leave = nullptr);
  mlir::Value integerAttribute(const Node &node, StringRef name);
  mlir::Operation *loopNode(const Node &node, mlir::TypeRange types, mlir::ValueRange in);
  mlir::Operation *ifNode(const Node &node, mlir::TypeRange types, mlir::Value condition);

  //===-- Meanings.cpp ------------------------------------------------------------------------===//

  /// Changes a call into one that means today what the node meant where it was printed.
  void keepMeaning(const Node &node, StringRef &kind, Values &in,
                   llvm::SmallVectorImpl<const Type *> &operands);

  //===-- ImportOnnx.cpp ----------------------------------------------------------------------===//

  mlir::Operation *onnxNode(const Node &node, Values in);
  mlir::Operation *onnxLoop(const Node &node, mlir::TypeRange types, Values in);
  mlir::Value onnxConstant(const Node &node);
  Type settledType(const Value &constant);

  //===-- ImportConstants.cpp -----------------------------------------------------------------===//

  mlir::Value constantNode(const Node &node);
  /// A number, a string or a list of these, whose type is that of its text.
  mlir::Value untypedConstant(StringRef text);
  mlir::Attribute literal(Cursor &cursor, const Type &type, int depth);
  /// Notes a float that print may have rounded.
  void checkDigits(StringRef text);
  mlir::Attribute containerLiteral(Cursor &cursor, const Type &type, int depth);
  mlir::Attribute enumMember(StringRef member, const Type &type);
  /// A weight of the constant's name comes before its text.
  std::optional<Weight> tensorConstant(Cursor &cursor, const Value &constant);
  /// Both give a value that cannot be compiled where there are no elements.
  mlir::Attribute tensor(const std::optional<Weight> &weight);
  mlir::Value tensorValue(const std::optional<Weight> &weight);
  mlir::Attribute container(const Type &type, llvm::ArrayRef<mlir::Attribute> items);

  //===-- BindWeights.cpp ---------------------------------------------------------------------===//

  llvm::SmallVector<bool> findWeightInputs(size_t typedArguments);
  /// The name under which the weights have a value of the graph, if they do.
  std::optional<StringRef> weightName(StringRef value) const;
  void countParameters(const Type &type);
  /// Notes a weight that is missing or does not fit, and then gives nothing.
  std::optional<Weight> bind(const std::string &name, const Type &type, StringRef place);
  mlir::Attribute attributeValue(const std::string &name, const Type &type, StringRef place);
  mlir::Attribute recurrentWeights(StringRef module, const Type &type, StringRef place);
  /// Notes that the node reads or writes the attribute, and gives the type of what it reads.
  mlir::Type useAttribute(const Node &node, StringRef name, mlir::Value object);
  mlir::Type addInstance(const std::string &path);
  void declareInstances();
  /// Gives false after a diagnostic.
  bool checkWeights(StringRef path);

  mlir::MLIRContext *context;
  const Text &text;
  const Graph &graph;
  const Weights &weights;
  ImportedModel &model;
  ModuleBuilder declarations;
  FunctionBuilder builder;

  bool isOnnx = false;
  Versions versions;
  llvm::StringMap<const Node *> firstUsers;
  llvm::StringMap<std::optional<size_t>> ranks;
  llvm::StringMap<std::optional<DType>> dtypes;
  llvm::StringMap<mlir::TypedAttr> tracedNumbers; ///< Constants of rank 0, and f64 or i64.
  llvm::StringMap<Defined> scope;
  llvm::SmallVector<mlir::Value> gradModes; ///< From before each enclosing `no_grad`.
  llvm::MapVector<StringRef, llvm::SetVector<StringRef>> classes;
  std::deque<Instance> instances;
  llvm::StringMap<Instance *> instancesByPath;
  llvm::StringSet<> enumMembers, boundWeights;
  llvm::StringSet<> doubtfulSizes; ///< The values whose printed sizes may be wrong.
  std::vector<std::string> missingWeights, unfitWeights;
  std::vector<StringRef> roundedConstants;
  unsigned globals = 0;
};

} // namespace quench::printed
