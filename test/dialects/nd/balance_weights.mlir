// RUN: quench-opt %s --nd-balance-weights=min-weights=4 | FileCheck %s

!rows = !nd.tensor<3x2xf32>
!weights = !nd.tensor<2x2xf32>

// CHECK-LABEL: func @saved
// CHECK: %[[SHIFT:.*]] = nd.reduce sum {{.*}} -> !nd.tensor<3xf32>
// CHECK: %[[LEFT:.*]] = nd.map mul
// CHECK: %[[RIGHT:.*]] = nd.map div
// CHECK: %[[PRODUCT:.*]] = nd.contract %[[LEFT]], %[[RIGHT]]
// CHECK: %[[SHIFTS:.*]] = nd.view %[[SHIFT]]
// CHECK: nd.map add(%[[PRODUCT]], %[[SHIFTS]])
func.func @saved(%x: !rows) -> !rows {
  %flat = nd.constant(dense_resource<weights> : tensor<4xf32>) : !nd.tensor<4xf32>
  %w = nd.view %flat by affine_map<(k, n) -> (2 * k + n)> : (!nd.tensor<4xf32>) -> !weights
  %y = nd.contract %x, %w batch 0 : (!rows, !weights) -> !rows
  return %y : !rows
}

// CHECK-LABEL: func @given
// CHECK-NEXT: nd.contract
func.func @given(%x: !rows, %w: !weights) -> !rows {
  %y = nd.contract %x, %w batch 0 : (!rows, !weights) -> !rows
  return %y : !rows
}

{-# dialect_resources: { builtin: {
  weights: "0x040000000000803F000000400000404000008040"
} } #-}
