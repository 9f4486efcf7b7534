// RUN: quench-opt %s --check-stage=stage=nd --split-input-file --verify-diagnostics

func.func @a_copied_view(%x: !nd.tensor<f32>) {
  %y = nd.map like(%x, %x) : (!nd.tensor<f32>, !nd.tensor<f32>) -> !nd.tensor<f32>
  // expected-error @below {{must not be an unchecked copied view at the end of stage `nd`}}
  %z = nd.map like(%x, %x) {nd.copied_view} : (!nd.tensor<f32>, !nd.tensor<f32>) -> !nd.tensor<f32>
  return
}

// -----

func.func @a_constant_container(%bytes: !rt.any) {
  // expected-error @below {{must not call constant_data}}
  %table = rt.call pure "constant_data"(%bytes) -> !rt.any
  return
}

// -----

// expected-error @below {{must not have an unfinished description of its state}}
module attributes {rt.state_description = ""} {}
