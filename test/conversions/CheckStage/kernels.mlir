// RUN: quench-opt %s --check-stage=stage=kernels --split-input-file --verify-diagnostics

func.func @not_outlined() {
  // expected-error @below {{must not remain at the end of stage `kernels`}}
  kernel.launch {}
  return
}

// -----

func.func private @kernel() attributes {rt.kernel} {
  // expected-error @below {{must not remain at the end of stage `kernels`}}
  %text = rt.string "host"
  return
}
