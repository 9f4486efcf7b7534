#include "lib/Import/Builder/ModuleBuilder.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AsmState.h"

using namespace mlir;

namespace quench {

ModuleBuilder::ModuleBuilder(MLIRContext *context)
    : OpBuilder(context), owned(ModuleOp::create(getUnknownLoc())) {
  context->loadDialect<ts::TsDialect, func::FuncDialect>();
  setInsertionPointToEnd(owned->getBody());
}

ts::ClassOp ModuleBuilder::declareClass(StringRef name, ArrayRef<StringRef> fields,
                                        ArrayRef<NamedAttribute> methods) {
  return create<ts::ClassOp>(getUnknownLoc(), name, getStrArrayAttr(fields),
                             getDictionaryAttr(methods));
}

FlatSymbolRefAttr ModuleBuilder::global(StringRef name, Type type, ArrayRef<Attribute> items) {
  create<ts::GlobalOp>(getUnknownLoc(), name, type, getArrayAttr(items));
  return FlatSymbolRefAttr::get(context, name);
}

FlatSymbolRefAttr ModuleBuilder::storage(StringRef name, DType dtype, StringRef bytes,
                                         std::shared_ptr<const void> owner) {
  int64_t width = runtime::elementBytes(dtype);
  AsmResourceBlob blob(
      {bytes.data(), bytes.size()}, width, [owner = std::move(owner)](void *, size_t, size_t) {},
      /*dataIsMutable=*/false);
  auto type = RankedTensorType::get(std::ssize(bytes) / width, elementType(context, dtype));
  create<ts::StorageOp>(getUnknownLoc(), name,
                        DenseResourceElementsAttr::get(type, name, std::move(blob)));
  return FlatSymbolRefAttr::get(context, name);
}

ts::TensorAttr ModuleBuilder::tensor(FlatSymbolRefAttr storage, int64_t offset,
                                     ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                                     bool requiresGrad, int64_t twin) {
  return ts::TensorAttr::get(context, storage, offset, getDenseI64ArrayAttr(sizes),
                             getDenseI64ArrayAttr(strides), requiresGrad, twin);
}

ts::TensorAttr ModuleBuilder::tensor(const Weight &weight) {
  FlatSymbolRefAttr &symbol = storages[{weight.storage, weight.dtype}];
  if (!symbol)
    symbol = storage("storage$" + std::to_string(storages.size()), weight.dtype,
                     viewOf(weight.storage), weight.storage);
  return tensor(symbol, weight.offset, weight.sizes, weight.strides);
}

} // namespace quench
