// RUN: quench-opt %s --check-stage=stage=counted --split-input-file --verify-diagnostics

func.func @a_primitive(%x: !nd.tensor<3xf32>) {
  %size = nd.size %x[0] : !nd.tensor<3xf32>
  // expected-error @below {{must not remain at the end of stage `counted`}}
  %y = nd.map exp(%x) : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @structured_control_flow(%condition: i1) {
  // expected-error @below {{must not remain}}
  scf.if %condition {
  }
  return
}

// -----

func.func @an_unchecked_call() {
  rt.call "poll"()
  rt.check
  // expected-error @below {{must be followed by rt.check}}
  rt.call "poll"()
  return
}
