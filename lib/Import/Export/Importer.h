// Translates an exported program into a ts module. Each of its steps may throw a BadFile.
#pragma once

#include "lib/Import/Builder/FunctionBuilder.h"
#include "lib/Import/Builder/ImportedModel.h"
#include "lib/Import/Export/Package.h"
#include "lib/Import/Export/Structure.h"
#include "lib/Import/TorchScript/Schemas.h"

#include "llvm/ADT/StringSet.h"

namespace quench::exported {

using Values = FunctionBuilder::Values;

/// An argument of a node.
struct Operand {
  StringRef name; ///< Empty where the operator has no schema.
  Json value;
  bool isPositional;
};

/// A leaf of the arguments.
struct Leaf {
  Json declared; ///< As the graph lists it among its inputs.
  InputType type;
  std::string path; ///< As in cache[0].
  mlir::Value value;
};

/// A size that is `factor * symbol + offset`.
struct LinearSize {
  StringRef symbol;
  int64_t factor = 1, offset = 0;

  bool isSymbol() const { return factor == 1 && offset == 0; }
};

/// Gives nothing for a number, and for any other expression.
std::optional<LinearSize> linearSize(Json size);

class Importer {
public:
  Importer(mlir::MLIRContext *context, StringRef path, Package &package);

  ImportedModel run();

private:
  /// A module, with the submodules and the tensors that the graph takes.
  struct Instance {
    std::map<std::string, Instance> modules;
    llvm::MapVector<StringRef, mlir::Attribute> tensors;
  };

  struct Scan {
    Json body;
    Values initial, sources, others;
    int64_t dim = 0;
    bool isReversed = false;
  };

  /// The program's graph, or one that a node holds.
  struct Scope {
    Json graph;
    llvm::StringMap<mlir::Value> values;
  };

  //===-- ImportProgram.cpp -------------------------------------------------------------------===//

  /// Adds a tensor to the module that its dotted name leads to, and reads it from there.
  mlir::Value attribute(mlir::Value self, StringRef name);
  mlir::FlatSymbolRefAttr declare(const Instance &instance, const std::string &path);
  mlir::Value result(const Structure &structure, mlir::ValueRange all);
  mlir::Value keyOf(const Structure &dict, const std::string &key);
  void gap(const llvm::Twine &message, const llvm::Twine &advice = "");

  //===-- ImportArguments.cpp -----------------------------------------------------------------===//

  void addArguments(Json module);
  /// Whether export has fixed the argument to one value.
  static bool isConstant(Json declared);
  InputType inputType(const Structure &structure);
  InputType leafType(Json declared);
  mlir::Type declaredType(const InputType &type);
  void takeApart(const Structure &structure, mlir::Value whole, const std::string &path);

  //===-- ImportChecks.cpp --------------------------------------------------------------------===//

  /// Checks its dtype and rank, or the value that it was exported with.
  mlir::Value checkedLeaf(const Leaf &leaf, mlir::Value given);
  /// The relation is "at least ", "at most ", or empty for equality.
  void checkSize(StringRef name, mlir::Value size, StringRef relation, mlir::Value bound,
                 StringRef reason = "");
  void checkSizes();
  void checkGuards();
  mlir::Value findArgument(llvm::ArrayRef<StringRef> path);

  //===-- ImportNodes.cpp ---------------------------------------------------------------------===//

  /// Imports the nodes of the present scope's graph, and gives its outputs.
  Values body();
  Values subgraph(Json argument, mlir::ValueRange inputs, size_t outputs);
  Values operatorNode(StringRef target, llvm::ArrayRef<Operand> operands,
                      llvm::ArrayRef<Json> outputs);
  Values callWithSchema(const Schema &schema, llvm::ArrayRef<Operand> operands,
                        llvm::ArrayRef<Json> outputs);
  /// The dtype to which the enclosing autocast block converts the operands of the node, if any.
  std::optional<DType> autocastDType(llvm::ArrayRef<Json> outputs);

  //===-- ImportValues.cpp --------------------------------------------------------------------===//

  /// The items of a list, or else just the value.
  Values items(Json argument);
  mlir::Value value(Json argument);
  /// As Python's bindings convert it for the parameter.
  mlir::Value valueFor(const Schema::Parameter &parameter, Json argument, StringRef callee);
  mlir::Value item(StringRef kind, Json given);
  /// Of a node's result.
  mlir::Type typeOf(Json output);
  /// The names of the values that a result stands for. One that is not used has an empty name.
  static std::vector<StringRef> namesOf(Json output);
  void define(StringRef name, mlir::Value value);

  //===-- ImportHigherOrder.cpp ---------------------------------------------------------------===//

  /// Gives `count` values, one for each name among the outputs.
  Values higherOrderNode(StringRef name, llvm::ArrayRef<Operand> in, llvm::ArrayRef<Json> outputs,
                         size_t count);
  Values whileLoop(llvm::ArrayRef<Operand> in);
  Values scan(const Scan &scan, size_t count);
  Values itemsOfAll(llvm::ArrayRef<Operand> operands);
  mlir::Value truthOf(mlir::Value value);

  mlir::MLIRContext *context;
  StringRef path;
  Package &package;
  ImportedModel model{.kind = ImportedModel::Exported};
  ModuleBuilder declarations;
  FunctionBuilder builder;

  Instance root;
  llvm::StringMap<mlir::Value> modules, attributes; ///< By their dotted names.
  llvm::DenseSet<mlir::Attribute> counted;          ///< Among the parameters.
  Structure arguments;                              ///< All, by their names.
  std::vector<Leaf> leaves;
  llvm::StringMap<std::optional<Schema>> schemas; ///< By their targets.
  Scope *scope = nullptr;
  int64_t nodeCount = 0;
  StringRef autocastDevice; ///< Of the enclosing block, if that is enabled.
};

} // namespace quench::exported
