// Translates LibTorch's types, values and graphs into one ts module.
#pragma once

#include "dialects/ts/Ts.h"
#include "lib/Import/Builder/ImportedModel.h"
#include "lib/Import/Builder/ModuleBuilder.h"
#include "lib/Import/TorchScript/Exceptions.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringSet.h"

#include <torch/csrc/jit/ir/ir.h>

#include <deque>
#include <map>

namespace quench {

namespace jit = torch::jit;

/// As in aten::add.Tensor.
std::string operatorName(const c10::FunctionSchema &schema);

/// llvm::map_to_vector, which is ambiguous for LibTorch's containers.
template <typename Range, typename Function>
auto mapAll(const Range &range, Function function) {
  return llvm::to_vector(llvm::map_range(range, function));
}

class Importer {
public:
  explicit Importer(mlir::MLIRContext *context);

  /// Calls of this function become calls of the operator `name`.
  void declarePrimitive(jit::Function *function, std::string name) {
    primitives[function] = std::move(name);
  }

  mlir::Type type(const c10::TypePtr &type);
  mlir::Attribute constant(const c10::IValue &value);
  mlir::FlatSymbolRefAttr function(jit::Function &function);

  /// Translates every function that has been mentioned, and gives up the module.
  mlir::OwningOpRef<mlir::ModuleOp> finish(DeadCode deadCode);

private:
  friend class GraphImporter;

  struct PendingFunction {
    mlir::FlatSymbolRefAttr name;
    std::shared_ptr<jit::Graph> graph;
    const c10::FunctionSchema *schema;
  };

  mlir::FlatSymbolRefAttr uniqueSymbol(llvm::StringRef wanted);
  mlir::FlatSymbolRefAttr schedule(llvm::StringRef name, std::shared_ptr<jit::Graph> graph,
                                   const c10::FunctionSchema *schema);
  void declareClass(const c10::ClassTypePtr &type);
  void declareClass(const c10::NamedTypePtr &type, llvm::ArrayRef<llvm::StringRef> fields,
                    llvm::ArrayRef<mlir::NamedAttribute> methods);
  void describeClass(ts::ClassOp op, const c10::NamedTypePtr &named);
  mlir::Attribute tensor(const at::Tensor &tensor);
  mlir::Attribute encoded(llvm::StringRef encoding, const c10::IValue &value);
  mlir::Attribute global(const c10::IValue &value, llvm::ArrayRef<c10::IValue> items);
  mlir::ArrayAttr constants(llvm::ArrayRef<c10::IValue> values);
  void define(const PendingFunction &function);

  mlir::MLIRContext *context;
  ModuleBuilder declarations;
  llvm::StringMap<unsigned> symbols;
  llvm::StringSet<> classes, spellings;
  std::deque<std::pair<ts::ClassOp, c10::NamedTypePtr>> undescribed;
  llvm::DenseMap<jit::Function *, std::string> primitives;
  llvm::DenseMap<jit::Function *, mlir::FlatSymbolRefAttr> functions;
  std::deque<PendingFunction> pending;
  std::map<std::pair<const void *, std::string>, mlir::FlatSymbolRefAttr> identities;
  std::map<const void *, mlir::Attribute> tensors; ///< And generators.
  llvm::DenseMap<mlir::Attribute, int64_t> twinCounts;
  std::vector<c10::IValue> identified; ///< Kept alive, so that no address in `identities` recurs.
};

} // namespace quench
