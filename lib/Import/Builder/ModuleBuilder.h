// Builds the top level of a ts module for every importer: classes, saved values and storages.
#pragma once

#include "dialects/ts/Ts.h"
#include "lib/Import/Weights/Weights.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace quench {

/// It inserts at the end of a new module. The caller keeps the names of symbols apart.
class ModuleBuilder : public mlir::OpBuilder {
public:
  explicit ModuleBuilder(mlir::MLIRContext *context);

  mlir::ModuleOp module() const { return *owned; }
  mlir::OwningOpRef<mlir::ModuleOp> takeModule() { return std::move(owned); }

  ts::ClassOp declareClass(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> fields,
                           llvm::ArrayRef<mlir::NamedAttribute> methods);

  /// A saved list, dictionary or object, which has an identity.
  mlir::FlatSymbolRefAttr global(llvm::StringRef name, mlir::Type type,
                                 llvm::ArrayRef<mlir::Attribute> items);

  /// The bytes are not copied. `owner` keeps them alive for as long as the context needs them.
  mlir::FlatSymbolRefAttr storage(llvm::StringRef name, DType dtype, llvm::StringRef bytes,
                                  std::shared_ptr<const void> owner);

  /// A view of a storage. `twin` tells apart tensors that are alike in all but their identity.
  ts::TensorAttr tensor(mlir::FlatSymbolRefAttr storage, int64_t offset,
                        llvm::ArrayRef<int64_t> sizes, llvm::ArrayRef<int64_t> strides,
                        bool requiresGrad = false, int64_t twin = 0);

  /// Weights that share their bytes view one storage.
  ts::TensorAttr tensor(const Weight &weight);

private:
  mlir::OwningOpRef<mlir::ModuleOp> owned;
  std::map<std::pair<Bytes, DType>, mlir::FlatSymbolRefAttr> storages;
};

} // namespace quench
