// RUN: quench-opt %s --nd-simplify-reshapes --canonicalize | FileCheck %s

// CHECK-LABEL: func @a_split_is_a_view
// CHECK-NEXT: nd.view
// CHECK-NEXT: return
func.func @a_split_is_a_view(%x: !nd.tensor<6xf32>) -> !nd.tensor<2x3xf32> {
  %y = nd.reshape %x : (!nd.tensor<6xf32>) -> !nd.tensor<2x3xf32>
  return %y : !nd.tensor<2x3xf32>
}

!m = !nd.tensor<2x2xf32>
!flat = !nd.tensor<4xf32>

// CHECK-LABEL: func @a_merge_sinks_below_the_epilogue
// CHECK: %[[PRODUCT:.*]] = nd.contract
// CHECK: %[[SUM:.*]] = nd.map add(%[[PRODUCT]],
// CHECK: nd.reshape %[[SUM]]
func.func @a_merge_sinks_below_the_epilogue(%x: !m, %bias: !flat) -> !nd.tensor<f32> {
  %product = nd.contract %x, %x batch 0 : (!m, !m) -> !m
  %y = nd.reshape %product : (!m) -> !flat
  %z = nd.map add(%y, %bias) : (!flat, !flat) -> !flat
  %total = nd.reduce sum %z : (!flat) -> !nd.tensor<f32>
  return %total : !nd.tensor<f32>
}
