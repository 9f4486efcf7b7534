// RUN: quench-opt %s --nd-to-linalg=cpu=x86-64-v3 --canonicalize | FileCheck %s

// The weights are padded to a panel of 8 columns at compile time, and what follows the product is
// the epilogue of its kernel.

// CHECK-LABEL: func @layer
// CHECK: nd.constant(dense_resource<panels> : tensor<8xf32>)
// CHECK: rt.launch
// CHECK-NOT: rt.launch
// CHECK: func private @kernel0
// CHECK: math.fma
// CHECK: math.tanh
// CHECK: panels: "0x040000000000803F00000040{{0+}}"
func.func @layer(%x: !nd.tensor<?x1xf32>, %rows: i64) -> !nd.tensor<?x2xf32> {
  %saved = nd.constant(dense_resource<weights> : tensor<2xf32>) : !nd.tensor<2xf32>
  %w = nd.view %saved by affine_map<(k, n) -> (n)> : (!nd.tensor<2xf32>) -> !nd.tensor<1x2xf32>
  %y = nd.contract %x, %w batch 0 sizes[%rows]
      : (!nd.tensor<?x1xf32>, !nd.tensor<1x2xf32>, i64) -> !nd.tensor<?x2xf32>
  %z = nd.map tanh(%y) sizes[%rows] : (!nd.tensor<?x2xf32>, i64) -> !nd.tensor<?x2xf32>
  return %z : !nd.tensor<?x2xf32>
}

{-# dialect_resources: { builtin: { weights: "0x040000000000803F00000040" } } #-}
