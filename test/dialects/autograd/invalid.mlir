// RUN: quench-opt %s --split-input-file --verify-diagnostics

!t = !nd.tensor<3xf32>
func.func @under_no_grad(%x: !t) {
  // expected-error @below {{it is in a function with autograd.takes_gradients}}
  autograd.backward(%x : !t) seeds(%x : !t)
  return
}

// -----

!t = !nd.tensor<3xf32>
func.func @no_seed(%x: !t) attributes {autograd.takes_gradients} {
  // expected-error @below {{needs one seed for each output}}
  %dx, %used = autograd.grad(%x : !t) seeds() inputs(%x : !t)
  return
}

// -----

!t = !nd.tensor<3xf32>
func.func @seed_of_other_sizes(%x: !t, %seed: !nd.tensor<4xf32>)
    attributes {autograd.takes_gradients} {
  // expected-error @below {{needs each seed to have the dtype and the sizes of its output}}
  autograd.backward(%x : !t) seeds(%seed : !nd.tensor<4xf32>)
  return
}

// -----

!t = !nd.tensor<3xf32>
func.func @leaf_without_record(%x: !t, %flag: i1) attributes {autograd.takes_gradients} {
  // expected-error @below {{needs a record and a condition for each leaf}}
  autograd.backward(%x : !t) seeds(%x : !t) into(%x : !t) records() if(%flag)
  return
}

// -----

!t = !nd.tensor<3xf32>
func.func @detached_request(%x: !t) attributes {autograd.takes_gradients} {
  // expected-error @below {{'autograd.detached', which must be a unit on anything but a request}}
  autograd.backward(%x : !t) seeds(%x : !t) {autograd.detached}
  return
}

// -----

!t = !nd.tensor<3xf32>
func.func @parameter_that_is_no_constant(%x: !t) {
  // expected-error @below {{'autograd.parameter', which must be a number on a view of a constant}}
  %view = nd.view %x by affine_map<(i) -> (i)> {autograd.parameter = 0} : (!t) -> !t
  return
}

// -----

func.func @argument_that_is_no_tensor(%box: !rt.any) {
  // expected-error @below {{'autograd.argument', which must be a number on the rt.unbox of a tensor}}
  %n = rt.unbox %box {autograd.argument = 0} : i64
  return
}

// -----

!t = !nd.tensor<3xf32>
func.func @same_size_as_no_dimension(%x: !t) {
  // expected-error @below {{with a dimension of the result or -1 for each of the source}}
  %view = nd.view %x by affine_map<(i) -> (i)> {autograd.same_sizes = array<i64: 1>} : (!t) -> !t
  return
}

// -----

// expected-error @below {{has the unknown attribute 'autograd.enabled'}}
func.func @unknown() attributes {autograd.enabled} {
  return
}
