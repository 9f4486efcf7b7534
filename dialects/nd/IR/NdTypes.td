// The nd dialect, and its one type, which rt shares.
#ifndef QUENCH_ND_TYPES
#define QUENCH_ND_TYPES
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/OpBase.td"

def Nd_Dialect : Dialect {
  let name = "nd";
  let cppNamespace = "::quench::nd";
  let summary = "Tensor primitives with known dtype and rank";
  let description = [{
    The evaluator writes every operator in these primitives, inside upstream `scf` and `arith`. They
    check nothing at run time, and neither broadcast nor promote: the operator library has made all
    of that explicit.

    An operation that gives a tensor lists that tensor's dynamic sizes after `sizes`, so no pass has
    to infer a shape. One with the trait `NewTensor` gives newly allocated memory, which is row-major
    unless its description says otherwise. Each operation reads its operands where it stands.
  }];
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

def Nd_Tensor : TypeDef<Nd_Dialect, "Tensor", [ShapedTypeInterface]> {
  let mnemonic = "tensor";
  let summary = "strided tensor";
  let description = [{
    A reference to elements in memory, as in PyTorch: views share them, and writes change them. The
    strides are no part of the type. An element is `i1`, `ui8`, `i8`, `i16`, `i32`, `i64`, `f16`,
    `bf16`, `f32`, `f64`, `complex<f32>` or `complex<f64>`.

    ```mlir
    %batch = nd.size %x[0] : !nd.tensor<?x80xf32>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    ::mlir::ShapedType cloneWith(::std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type elementType) const {
      return get(getContext(), shape.value_or(getShape()), elementType);
    }
  }];
}
#endif
