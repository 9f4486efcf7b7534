// RUN: quench-opt %s --nd-differentiate --canonicalize --cse | FileCheck %s

!t = !nd.tensor<3xf32>

// CHECK-LABEL: func @chain_rule(
// CHECK-SAME: %[[A:.*]]: !rt.any, %[[B:.*]]: !rt.any) -> !rt.any {
// CHECK-DAG: %[[X:.*]] = rt.unbox %[[A]] :
// CHECK-DAG: %[[DY:.*]] = rt.unbox %[[B]] :
// CHECK: %[[SIN:.*]] = nd.map sin(%[[X]])
// CHECK: %[[EXP:.*]] = nd.map exp(%[[SIN]])
// CHECK: %[[DSIN:.*]] = nd.map mul(%[[DY]], %[[EXP]])
// CHECK: %[[COS:.*]] = nd.map cos(%[[X]])
// CHECK: %[[DX:.*]] = nd.map mul(%[[DSIN]], %[[COS]])
// CHECK: nd.map cast(%[[DX]]) dense
func.func @chain_rule(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %dy = rt.unbox %b {autograd.argument = 1} : !t
  %sin = nd.map sin(%x) {autograd.operator = "aten::sin"} : (!t) -> !t
  %y = nd.map exp(%sin) {autograd.operator = "aten::exp"} : (!t) -> !t
  %dx, %used = autograd.grad(%y : !t) seeds(%dy : !t) inputs(%x : !t)
  %result = rt.box %dx : !t as tensor<f32, 1>
  return %result : !rt.any
}

// Of x * x, only the factor that is not detached gets a gradient, so nothing is added up.

// CHECK-LABEL: func @detached(
// CHECK-SAME: %[[A:.*]]: !rt.any, %[[B:.*]]: !rt.any)
// CHECK-DAG: %[[X:.*]] = rt.unbox %[[A]] :
// CHECK-DAG: %[[DY:.*]] = rt.unbox %[[B]] :
// CHECK: %[[FROZEN:.*]] = nd.view %[[X]]
// CHECK: %[[DX:.*]] = nd.map mul(%[[DY]], %[[FROZEN]])
// CHECK-NEXT: nd.map cast(%[[DX]]) dense
func.func @detached(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %dy = rt.unbox %b {autograd.argument = 1} : !t
  %frozen = nd.view %x by affine_map<(i) -> (i)> {autograd.detach, autograd.detached} : (!t) -> !t
  %y = nd.map mul(%x, %frozen) {autograd.operator = "aten::mul"} : (!t, !t) -> !t
  %dx, %used = autograd.grad(%y : !t) seeds(%dy : !t) inputs(%x : !t)
  %result = rt.box %dx : !t as tensor<f32, 1>
  return %result : !rt.any
}

// CHECK-LABEL: func @unused_input(
// CHECK: %[[FALSE:.*]] = arith.constant false
// CHECK: %[[RESULT:.*]] = rt.box %[[FALSE]]
// CHECK-NEXT: return %[[RESULT]]
func.func @unused_input(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %other = rt.unbox %b {autograd.argument = 1} : !t
  %y = nd.map sin(%x) : (!t) -> !t
  %dx, %used = autograd.grad(%y : !t) seeds(%x : !t) inputs(%other : !t)
  %result = rt.box %used : i1 as bool
  return %result : !rt.any
}

// The second request goes through the cosine that the first has written.

// CHECK-LABEL: func @second_derivative(
// CHECK-SAME: %[[A:.*]]: !rt.any, %[[B:.*]]: !rt.any)
// CHECK: %[[X:.*]] = rt.unbox %[[A]] :
// CHECK: %[[SIN:.*]] = nd.map sin(%[[X]])
// CHECK: %[[SLOPE:.*]] = nd.map neg(%[[SIN]])
// CHECK: %[[DDX:.*]] = nd.map mul(%{{.*}}, %[[SLOPE]])
// CHECK: nd.map cast(%[[DDX]]) dense
func.func @second_derivative(%a: !rt.any, %b: !rt.any) -> !rt.any
    attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %seed = rt.unbox %b {autograd.argument = 1} : !t
  %y = nd.map sin(%x) : (!t) -> !t
  %dx, %used = autograd.grad(%y : !t) seeds(%seed : !t) inputs(%x : !t) create_graph
  %ddx, %again = autograd.grad(%dx : !t) seeds(%seed : !t) inputs(%x : !t)
  %result = rt.box %ddx : !t as tensor<f32, 1>
  return %result : !rt.any
}

// The rule "slope" multiplies by its second input. The tanh that gave the value has no part in it.

// CHECK-LABEL: func @custom_rule(
// CHECK-SAME: %[[A:.*]]: !rt.any, %[[B:.*]]: !rt.any)
// CHECK-DAG: %[[X:.*]] = rt.unbox %[[A]] :
// CHECK-DAG: %[[DY:.*]] = rt.unbox %[[B]] :
// CHECK-NOT: nd.map tanh
// CHECK: %[[SLOPE:.*]] = nd.map abs(%[[X]])
// CHECK: %[[CONSTANT:.*]] = nd.view %[[SLOPE]]
// CHECK: nd.map mul(%[[DY]], %[[CONSTANT]])
func.func @custom_rule(%a: !rt.any, %b: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %dy = rt.unbox %b {autograd.argument = 1} : !t
  %value = nd.map tanh(%x) : (!t) -> !t
  %slope = nd.map abs(%x) : (!t) -> !t
  %y = autograd.custom "slope"(%value : !t) inputs(%x, %slope : !t, !t)
  %dx, %used = autograd.grad(%y : !t) seeds(%dy : !t) inputs(%x : !t)
  %result = rt.box %dx : !t as tensor<f32, 1>
  return %result : !rt.any
}

// The factor is overwritten before the request, so the gradient reads a copy from before.

// CHECK-LABEL: func @overwritten_factor(
// CHECK: %[[FACTOR:.*]] = nd.fill
// CHECK: %[[KEPT:.*]] = nd.map cast(%[[FACTOR]])
// CHECK: nd.copy %[[FACTOR]] =
// CHECK: nd.map mul(%{{.*}}, %[[KEPT]])
func.func @overwritten_factor(%a: !rt.any, %b: !rt.any) -> !rt.any
    attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %dy = rt.unbox %b {autograd.argument = 1} : !t
  %two = arith.constant 2.0 : f64
  %factor = nd.fill %two : (f64) -> !t
  %y = nd.map mul(%x, %factor) {autograd.operator = "aten::mul"} : (!t, !t) -> !t
  nd.copy %factor = %dy : !t, !t
  %dx, %used = autograd.grad(%y : !t) seeds(%dy : !t) inputs(%x : !t)
  %result = rt.box %dx : !t as tensor<f32, 1>
  return %result : !rt.any
}
