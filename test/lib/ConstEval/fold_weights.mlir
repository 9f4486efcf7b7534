// RUN: quench-opt %s --nd-fold-weights --canonicalize | FileCheck %s

!v = !nd.tensor<2xf32>

// The roots of 4 and 16 are taken now; the product with the argument is left.
// CHECK: nd.constant(dense_resource<folded>
// CHECK-NOT: sqrt
// CHECK: nd.map mul
// CHECK: folded: "0x040000000000004000008040"
func.func @scale(%x: !v) -> !v {
  %saved = nd.constant(dense_resource<weights> : tensor<2xf32>) : !v
  %roots = nd.map sqrt(%saved) : (!v) -> !v
  %y = nd.map mul(%x, %roots) : (!v, !v) -> !v
  return %y : !v
}

{-# dialect_resources: { builtin: { weights: "0x040000000000804000008041" } } #-}
