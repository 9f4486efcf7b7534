// The pass that runs code at compile time.
include "mlir/Pass/PassBase.td"

def FoldWeights : Pass<"nd-fold-weights", "::mlir::ModuleOp"> {
  let summary = "Does arithmetic on constants now";
  let description = [{
    The operations that depend on constants alone are cut out into a program of their own. That goes
    through the rest of the pipeline and runs at compile time, so the primitives have no second
    implementation. The program has a method for each result, which equal layers share.
    A result may be four times as large as the constants behind it, or else small.

    ```mlir
    // before                                   // after
    %w = nd.constant(dense_resource<weights>)   %roots = nd.constant(dense_resource<folded>)
    %roots = nd.map sqrt(%w)
    %y = nd.map mul(%x, %roots)                 %y = nd.map mul(%x, %roots)
    ```
  }];
  let constructor = "::quench::createFoldWeights(nullptr)"; // The driver supplies the lowering.
}
