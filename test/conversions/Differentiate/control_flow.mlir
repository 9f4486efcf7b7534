// RUN: quench-opt %s --nd-differentiate --canonicalize --cse | FileCheck %s

!t = !nd.tensor<3xf32>

// A branch is reversed by one on the same condition.

// CHECK-LABEL: func @branch(
// CHECK: %[[CONDITION:.*]] = rt.unbox %{{.*}} : i1
// CHECK: scf.if %[[CONDITION]] -> (!nd.tensor<3xf32>
// CHECK:   nd.map cos
// CHECK: } else {
// CHECK:   nd.map cosh
func.func @branch(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %condition = rt.unbox %b : i1
  %true = arith.constant true
  autograd.set_requires_grad %x, %true : !t
  %y = scf.if %condition -> !t {
    %sin = nd.map sin(%x) : (!t) -> !t
    scf.yield %sin : !t
  } else {
    %sinh = nd.map sinh(%x) : (!t) -> !t
    scf.yield %sinh : !t
  }
  %dx, %used = autograd.grad(%y : !t) seeds(%x : !t) inputs(%x : !t)
  %result = rt.box %dx : !t as tensor<f32, 1>
  return %result : !rt.any
}

// Each iteration appends what its reversal reads to a tape, which a second loop goes back over.

// CHECK-LABEL: func @loop(
// CHECK: %[[TAPE:.*]] = rt.call pure "new_list"()
// CHECK: scf.for {{.*}} iter_args(%[[H:.*]] = %{{.*}})
// CHECK:   %[[BOX:.*]] = rt.box %[[H]]
// CHECK:   %[[ENTRY:.*]] = rt.call pure "new_tuple"(%[[BOX]])
// CHECK:   rt.call "append"(%[[TAPE]], %[[ENTRY]])
// CHECK: rt.call pure "length"(%[[TAPE]])
// CHECK: scf.for
// CHECK:   %[[READ:.*]] = rt.call pure "get_item"(%[[TAPE]],
// CHECK:   %[[ITEM:.*]] = rt.call pure "get_item"(%[[READ]],
// CHECK:   %[[EARLIER:.*]] = rt.unbox %[[ITEM]]
// CHECK:   nd.map cos(%[[EARLIER]])
func.func @loop(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %n = rt.unbox %b : i64
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  autograd.set_requires_grad %x, %true : !t
  %y = scf.for %i = %zero to %n step %one iter_args(%h = %x) -> !t : i64 {
    %next = nd.map sin(%h) : (!t) -> !t
    scf.yield %next : !t
  }
  %dx, %used = autograd.grad(%y : !t) seeds(%x : !t) inputs(%x : !t)
  %result = rt.box %dx : !t as tensor<f32, 1>
  return %result : !rt.any
}

// A request for the latest value of a loop's variable does not reverse the earlier iterations.

// CHECK-LABEL: func @descent(
// CHECK: scf.for {{.*}} iter_args(%[[H:.*]] = %{{.*}})
// CHECK-NOT: {{scf.for|scf.while|"append"}}
// CHECK:   nd.map cos(%[[H]])
// CHECK-NOT: {{scf.for|scf.while|"append"}}
// CHECK: return
func.func @descent(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %n = rt.unbox %b : i64
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  autograd.set_requires_grad %x, %true : !t
  %last = scf.for %i = %zero to %n step %one iter_args(%h = %x) -> !t : i64 {
    %y = nd.map sin(%h) : (!t) -> !t
    %dh, %used = autograd.grad(%y : !t) seeds(%x : !t) inputs(%h : !t)
    %next = nd.map sub(%h, %dh) : (!t, !t) -> !t
    scf.yield %next : !t
  }
  %result = rt.box %last : !t as tensor<f32, 1>
  return %result : !rt.any
}
