// The passes around nd-to-plain, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

def SplitComplex : Pass<"plain-split-complex", "::mlir::ModuleOp"> {
  let summary = "Turns each complex tensor into a real one with a last dimension of 2";
  let description = [{
    It runs while tensors are still references, so that `view_as_real` stays a view.

    ```mlir
    // before
    %x = nd.map imag(%z) : (!nd.tensor<5xcomplex<f32>>) -> !nd.tensor<5xf32>

    // after
    %part = nd.view %z by affine_map<(i) -> (i, 1)> : (!nd.tensor<5x2xf32>) -> !nd.tensor<5xf32>
    %x = nd.map cast(%part)
    ```
  }];
  let dependentDialects = ["::quench::plain::PlainDialect", "::mlir::arith::ArithDialect"];
}

def SimplifyPlain : Pass<"plain-simplify", "::mlir::ModuleOp"> {
  let summary = "Leaves only the simple kinds of view, and rearranges constants at compile time";
  let description = [{
    A view becomes slices, takes and reshapes, and at most one view that reorders and repeats whole
    dimensions. A gather becomes a take. Where only constants are moved, the result is a constant.

    ```mlir
    // before
    %y = nd.view %x by affine_map<(i, j) -> (j + 1, i)> : (!nd.tensor<4x3xf32>) -> !nd.tensor<3x2xf32>

    // after
    %rows = plain.slice %x at [%one, %zero] by [1, 1] -> !nd.tensor<2x3xf32>
    %y = nd.view %rows by affine_map<(i, j) -> (j, i)>
    ```
  }];
  let dependentDialects = ["::quench::plain::PlainDialect", "::mlir::arith::ArithDialect"];
}
