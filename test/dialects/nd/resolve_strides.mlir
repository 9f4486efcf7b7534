// RUN: quench-opt %s --nd-resolve-strides | FileCheck %s

!t = !nd.tensor<2x3xf32>

// CHECK-LABEL: func @only_the_observed_tensor_gets_the_layout
// CHECK: %[[FIRST:.*]] = nd.map exp
// CHECK: %[[LAYOUT:.*]] = rt.unbox
// CHECK: %[[SECOND:.*]] = nd.map neg(%[[FIRST]])
// CHECK: %[[LAID_OUT:.*]] = nd.map like(%[[LAYOUT]], %[[SECOND]])
// CHECK: nd.stride %[[LAID_OUT]]
func.func @only_the_observed_tensor_gets_the_layout(%box: !rt.any) -> i64 {
  %x = rt.unbox %box : !t
  %y = nd.map exp(%x) : (!t) -> !t
  %z = nd.map neg(%y) : (!t) -> !t
  %stride = nd.stride %z[0] : !t
  return %stride : i64
}

// CHECK-LABEL: func @strides_that_nothing_observes_leave_no_code
// CHECK-NEXT: rt.unbox
// CHECK-NEXT: %[[VALUES:.*]] = nd.map exp
// CHECK-NEXT: nd.reduce sum %[[VALUES]]
func.func @strides_that_nothing_observes_leave_no_code(%box: !rt.any) -> !nd.tensor<f32> {
  %x = rt.unbox %box : !t
  %y = nd.map exp(%x) : (!t) -> !t
  %z = nd.map like(%x, %y) : (!t, !t) -> !t
  %total = nd.reduce sum %z : (!t) -> !nd.tensor<f32>
  return %total : !nd.tensor<f32>
}

// CHECK-LABEL: func @a_view_of_a_product_needs_no_check
// CHECK-NOT: rt.call
func.func @a_view_of_a_product_needs_no_check(%a: !nd.tensor<2x2xf32>, %b: !t) -> !nd.tensor<6xf32> {
  %product = nd.contract %a, %b batch 0 : (!nd.tensor<2x2xf32>, !t) -> !t
  %y = nd.map exp(%product) : (!t) -> !t
  %flat = nd.reshape %y strict : (!t) -> !nd.tensor<6xf32>
  return %flat : !nd.tensor<6xf32>
}
