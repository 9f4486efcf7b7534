// RUN: quench-opt %s --nd-promote-written-constants | FileCheck %s

// The buffer is written through a view, so each instance gets a copy. The weight stays shared.

!t = !nd.tensor<2xf32>

// CHECK: rt.state_slots = 1
module attributes {rt.state_slots = 0, rt.state_layout = ""} {
  // CHECK-LABEL: func @initialize
  // CHECK: nd.constant(dense<0.{{.*}}>
  // CHECK: rt.set_state 0
  func.func @initialize() {
    return
  }

  // CHECK-LABEL: func @forward
  // CHECK-NEXT: rt.get_state 0
  // CHECK-NEXT: rt.unbox
  // CHECK-NEXT: nd.constant(dense<1.{{.*}}>
  func.func @forward() {
    %buffer = nd.constant(dense<0.0> : tensor<2xf32>) : !t
    %weight = nd.constant(dense<1.0> : tensor<2xf32>) : !t
    %view = nd.view %buffer by affine_map<(i) -> (i)> : (!t) -> !t
    nd.copy %view = %weight : !t, !t
    return
  }
}
