// RUN: quench-opt %s --nd-to-tensors --split-input-file --verify-diagnostics

func.func @write(%x: !nd.tensor<3xf32>, %y: !nd.tensor<3xf32>) {
  // expected-error @below {{cannot express this write to a shared tensor}}
  nd.copy %x = %y : !nd.tensor<3xf32>, !nd.tensor<3xf32>
  return
}

// -----

func.func @stride(%x: !nd.tensor<3xf32>) -> i64 {
  // expected-error @below {{cannot express strides}}
  %step = nd.stride %x[0] : !nd.tensor<3xf32>
  return %step : i64
}

// -----

func.func @state() {
  // expected-error @below {{cannot express state}}
  %cache = rt.get_state 0
  return
}
