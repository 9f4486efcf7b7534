// RUN: quench-opt %s --check-stage=stage=evaluated --split-input-file --verify-diagnostics

func.func @primitives_and_boxes(%box: !rt.any) -> !rt.any {
  %x = rt.unbox %box : !nd.tensor<f32>
  %y = nd.map like(%x, %x) {nd.copied_view} : (!nd.tensor<f32>, !nd.tensor<f32>) -> !nd.tensor<f32>
  return %box : !rt.any
}

// -----

func.func @an_operator() {
  // expected-error @below {{must not remain at the end of stage `evaluated`}}
  ts.call "aten::manual_seed"() : () -> ()
  return
}

// -----

func.func @a_type_of_ts(%x: !ts.tensor) -> !ts.tensor {
  // expected-error @below {{must not have a type of ts}}
  return %x : !ts.tensor
}

// -----

func.func @an_early_release(%box: !rt.any) {
  // expected-error @below {{must not remain}}
  rt.release %box : !rt.any
  return
}
