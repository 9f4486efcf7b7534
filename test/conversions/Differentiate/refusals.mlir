// RUN: quench-opt %s --nd-differentiate --split-input-file --verify-diagnostics

!t = !nd.tensor<3xf32>
func.func @write_to_a_possible_alias(%a: !rt.any, %b: !rt.any) -> !rt.any
    attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %condition = rt.unbox %b : i1
  %sin = nd.map sin(%x) : (!t) -> !t
  %cos = nd.map cos(%x) : (!t) -> !t
  %either = arith.select %condition, %sin, %cos : !t
  // expected-note @below {{without the underscore}}
  // expected-error @below {{cannot differentiate aten::copy_: another tensor that is read later may share}}
  nd.copy %either = %x {autograd.operator = "aten::copy_"} : !t, !t
  %dx, %used = autograd.grad(%sin : !t) seeds(%x : !t) inputs(%x : !t)
  return %a : !rt.any
}

// -----

!t = !nd.tensor<3xf32>
func.func @unknown_rule(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a : !t
  // expected-error @below {{the operator library has no rule warp}}
  %y = autograd.custom "warp"(%x : !t) inputs(%x : !t)
  return %a : !rt.any
}
func.func @missing_variant(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a : !t
  // expected-error @below {{the rule fourier needs a variant}}
  %y = autograd.custom "fourier"(%x : !t) inputs(%x : !t)
  return %a : !rt.any
}

// -----

// expected-error @below {{cannot differentiate func.func: it must have one block, and take its tensors in boxes}}
func.func @bare_tensor(%x: !nd.tensor<3xf32>) attributes {autograd.takes_gradients} {
  return
}

// -----

func.func private @other(!rt.any) -> !rt.any
func.func @call(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  // expected-error @below {{cannot differentiate func.call: it is no part of the nd stage}}
  %b = call @other(%a) : (!rt.any) -> !rt.any
  return %b : !rt.any
}

// -----

func.func @other_region(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  // expected-error @below {{the only control flow is scf.if, scf.for and scf.while}}
  scf.execute_region {
    scf.yield
  }
  return %a : !rt.any
}

// -----

func.func @uncounted_loop(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %start = rt.unbox %a : i1
  // expected-error @below {{its first variable must count the iterations}}
  %end = scf.while (%goes = %start) : (i1) -> i1 {
    scf.condition(%goes) %goes : i1
  } do {
  ^bb0(%goes: i1):
    scf.yield %goes : i1
  }
  return %a : !rt.any
}

// -----

!t = !nd.tensor<3xf32>
func.func @bare_constant(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  // expected-error @below {{it must be read only through views}}
  %storage = nd.constant(dense<1.0> : tensor<3xf32>) : !t
  %y = nd.map sin(%storage) : (!t) -> !t
  return %a : !rt.any
}
