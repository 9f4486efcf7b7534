// RUN: quench-opt %s --nd-narrow-matmuls --canonicalize | FileCheck %s

// CHECK: func.func @matmul(%[[X:.*]]: !nd.tensor<4x4xf16>)
// CHECK-NEXT: nd.contract %[[X]], %[[X]] {{.*}} -> !nd.tensor<4x4xf32>
func.func @matmul(%x: !nd.tensor<4x4xf16>) -> !nd.tensor<4x4xf32> {
  %a = nd.map cast(%x) : (!nd.tensor<4x4xf16>) -> !nd.tensor<4x4xf32>
  %z = nd.contract %a, %a batch 0 : (!nd.tensor<4x4xf32>, !nd.tensor<4x4xf32>) -> !nd.tensor<4x4xf32>
  return %z : !nd.tensor<4x4xf32>
}
