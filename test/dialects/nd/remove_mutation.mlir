// RUN: quench-opt %s --nd-remove-mutation | FileCheck %s

!t = !nd.tensor<4xf32>

// CHECK-LABEL: func @local
// CHECK: %[[OLD:.*]] = nd.map neg
// CHECK: %[[NEW:.*]] = nd.map exp
// CHECK-NEXT: %[[BOTH:.*]] = nd.map like(%[[OLD]], %[[NEW]]) rule preserve
// CHECK-NEXT: return %[[BOTH]]
func.func @local(%x: !t) -> !t {
  %y = nd.map neg(%x) : (!t) -> !t
  %z = nd.map exp(%y) : (!t) -> !t
  nd.copy %y = %z : !t, !t
  return %y : !t
}

// CHECK-LABEL: func @seen_through_an_earlier_view
// CHECK: nd.copy
func.func @seen_through_an_earlier_view(%x: !t) -> !t {
  %y = nd.map neg(%x) : (!t) -> !t
  %view = nd.view %y by affine_map<(i) -> (i)> : (!t) -> !t
  nd.copy %y = %x : !t, !t
  return %view : !t
}

// CHECK-LABEL: func @argument
// CHECK: nd.copy
func.func @argument(%x: !t) {
  %y = nd.map neg(%x) : (!t) -> !t
  nd.copy %x = %y : !t, !t
  return
}
