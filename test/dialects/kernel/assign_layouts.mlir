// RUN: quench-opt %s --kernel-assign-layouts | FileCheck %s

!t = !nd.tensor<2x3x4xf32>
!last = !nd.tensor<2x4x3xf32>
#channels_first = affine_map<(n, c, t) -> (n, t, c)>

// CHECK-LABEL: func @a_result_follows_its_input_unless_it_is_returned
// CHECK: exp({{.*}}layout<0, 2, 1>
// CHECK: neg({{.*}}layout<0, 2, 1>
// CHECK-NOT: layout
func.func @a_result_follows_its_input_unless_it_is_returned(%x: !last) -> !t {
  %v = nd.view %x by #channels_first : (!last) -> !t
  %a = nd.map exp(%v) : (!t) -> !t
  %b = nd.map neg(%a) : (!t) -> !t
  %c = nd.map abs(%b) : (!t) -> !t
  return %c : !t
}

// CHECK-LABEL: func @what_a_reshape_merges_stays_together
// CHECK: exp({{.*}}layout<2, 0, 1>
func.func @what_a_reshape_merges_stays_together(%x: !last) -> !nd.tensor<6x4xf32> {
  %v = nd.view %x by #channels_first : (!last) -> !t
  %a = nd.map exp(%v) : (!t) -> !t
  %flat = nd.reshape %a : (!t) -> !nd.tensor<6x4xf32>
  %b = nd.map neg(%flat) : (!nd.tensor<6x4xf32>) -> !nd.tensor<6x4xf32>
  return %b : !nd.tensor<6x4xf32>
}
