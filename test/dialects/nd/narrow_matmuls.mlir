// RUN: quench-opt %s --nd-narrow-matmuls --canonicalize | FileCheck %s

// CHECK: func.func @matmul(%[[X:.*]]: !nd.tensor<4x4xf16>)
// CHECK-NEXT: nd.contract %[[X]], %[[X]] {{.*}} -> !nd.tensor<4x4xf32>
func.func @matmul(%x: !nd.tensor<4x4xf16>) -> !nd.tensor<4x4xf32> {
  %a = nd.map cast(%x) : (!nd.tensor<4x4xf16>) -> !nd.tensor<4x4xf32>
  %z = nd.contract %a, %a batch 0 : (!nd.tensor<4x4xf32>, !nd.tensor<4x4xf32>) -> !nd.tensor<4x4xf32>
  return %z : !nd.tensor<4x4xf32>
}

!half = !nd.tensor<4x4xf16>
!single = !nd.tensor<4x4xf32>

// CHECK-LABEL: func @through_a_view
// CHECK-NEXT: %[[TRANSPOSED:.*]] = nd.view {{.*}} -> !nd.tensor<4x4xf16>
// CHECK-NEXT: nd.contract %{{.*}}, %[[TRANSPOSED]]
func.func @through_a_view(%x: !half) -> !single {
  %a = nd.map cast(%x) : (!half) -> !single
  %b = nd.view %a by affine_map<(i, j) -> (j, i)> : (!single) -> !single
  %z = nd.contract %a, %b batch 0 : (!single, !single) -> !single
  return %z : !single
}

// CHECK-LABEL: func @one_wide_factor
// CHECK: nd.contract {{.*}} (!nd.tensor<4x4xf32>, !nd.tensor<4x4xf32>)
func.func @one_wide_factor(%x: !half, %b: !single) -> !single {
  %a = nd.map cast(%x) : (!half) -> !single
  %z = nd.contract %a, %b batch 0 : (!single, !single) -> !single
  return %z : !single
}
