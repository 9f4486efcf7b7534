// RUN: quench-opt %s --nd-to-tensors --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=nd.

// CHECK-LABEL: func @map
// CHECK-SAME: (%[[X:.*]]: tensor<3xf32>)
// CHECK: linalg.generic {{.*}} ins(%[[X]] :
// CHECK: math.exp
func.func @map(%x: !nd.tensor<3xf32>) -> !nd.tensor<3xf32> {
  %y = nd.map exp(%x) : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return %y : !nd.tensor<3xf32>
}

// CHECK-LABEL: func @reduce
// CHECK: iterator_types = ["parallel", "reduction"]
// CHECK: arith.addf
func.func @reduce(%x: !nd.tensor<2x3xf32>) -> !nd.tensor<2xf32> {
  %y = nd.reduce sum %x : (!nd.tensor<2x3xf32>) -> !nd.tensor<2xf32>
  return %y : !nd.tensor<2xf32>
}

// CHECK-LABEL: func @contract
// CHECK: "reduction"{{.*}} ins({{.*}} : tensor<4x5xf32>, tensor<5x9xf32>) outs({{.*}} : tensor<4x9xf32>)
// CHECK: arith.mulf
func.func @contract(%a: !nd.tensor<4x5xf32>, %b: !nd.tensor<5x9xf32>) -> !nd.tensor<4x9xf32> {
  %y = nd.contract %a, %b batch 0 : (!nd.tensor<4x5xf32>, !nd.tensor<5x9xf32>) -> !nd.tensor<4x9xf32>
  return %y : !nd.tensor<4x9xf32>
}

// CHECK-LABEL: func @stores_that_fill_a_new_tensor
// CHECK: %[[FILLED:.*]] = tensor.insert
// CHECK: return %[[FILLED]]
func.func @stores_that_fill_a_new_tensor(%value: f64) -> !nd.tensor<f64> {
  %y = nd.empty : () -> !nd.tensor<f64>
  nd.store %y[] = %value : !nd.tensor<f64>, f64
  return %y : !nd.tensor<f64>
}
