// RUN: quench-opt %s --nd-differentiate --canonicalize --cse | FileCheck %s --implicit-check-not=autograd.

!t = !nd.tensor<3xf32>

// CHECK-LABEL: func @computed_from_a_parameter(
// CHECK: %[[TRUE:.*]] = arith.constant true
// CHECK: rt.box %[[TRUE]]
func.func @computed_from_a_parameter() -> !rt.any attributes {autograd.takes_gradients} {
  %storage = nd.constant(dense<[1.0, 2.0, 3.0]> : tensor<3xf32>) : !t
  %weight = nd.view %storage by affine_map<(i) -> (i)> {autograd.parameter = 0} : (!t) -> !t
  %y = nd.map sin(%weight) : (!t) -> !t
  %flag = autograd.requires_grad %y : !t
  %result = rt.box %flag : i1 as bool
  return %result : !rt.any
}

// CHECK-LABEL: func @the_same_under_no_grad(
// CHECK: %[[FALSE:.*]] = arith.constant false
// CHECK: rt.box %[[FALSE]]
func.func @the_same_under_no_grad() -> !rt.any {
  %storage = nd.constant(dense<[1.0, 2.0, 3.0]> : tensor<3xf32>) : !t
  %weight = nd.view %storage by affine_map<(i) -> (i)> {autograd.parameter = 0} : (!t) -> !t
  %y = nd.map sin(%weight) : (!t) -> !t
  %flag = autograd.requires_grad %y : !t
  %result = rt.box %flag : i1 as bool
  return %result : !rt.any
}

// Only the run knows what the caller has marked.

// CHECK-LABEL: func @argument(
// CHECK-SAME: %[[A:.*]]: !rt.any)
// CHECK: %[[RECORD:.*]] = rt.call "record_find"(%{{.*}}, %[[A]],
// CHECK: rt.call pure "record_requires_grad"(%[[RECORD]])
func.func @argument(%a: !rt.any) -> !rt.any {
  %x = rt.unbox %a : !t
  %flag = autograd.requires_grad %x : !t
  %result = rt.box %flag : i1 as bool
  return %result : !rt.any
}

// `.grad` is the first item of a tensor's record.

// CHECK-LABEL: func @backward(
// CHECK-SAME: %[[A:.*]]: !rt.any)
// CHECK: %[[RECORD:.*]] = rt.call "record_find"(%{{.*}}, %[[A]],
// CHECK: nd.map cos
// CHECK: rt.call "set_item"(%[[RECORD]],
// CHECK: %[[GRAD:.*]] = rt.call pure "get_item"(%[[RECORD]],
// CHECK-NEXT: return %[[GRAD]]
func.func @backward(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %true = arith.constant true
  autograd.set_requires_grad %x, %true : !t
  %y = nd.map sin(%x) : (!t) -> !t
  autograd.backward(%y : !t) seeds(%x : !t)
  %grad = autograd.get_grad %x : !t
  return %grad : !rt.any
}

// CHECK-LABEL: func @freed_graph(
// CHECK: rt.string "{{.*}}retain_graph
func.func @freed_graph(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %true = arith.constant true
  autograd.set_requires_grad %x, %true : !t
  %y = nd.map sin(%x) : (!t) -> !t
  autograd.save %x : !t for %y : !t from %x : !t
  autograd.backward(%y : !t) seeds(%x : !t)
  autograd.backward(%y : !t) seeds(%x : !t)
  return %a : !rt.any
}

// CHECK-LABEL: func @retained_graph(
// CHECK-NOT: rt.raise
func.func @retained_graph(%a: !rt.any) -> !rt.any attributes {autograd.takes_gradients} {
  %x = rt.unbox %a {autograd.argument = 0} : !t
  %true = arith.constant true
  autograd.set_requires_grad %x, %true : !t
  %y = nd.map sin(%x) : (!t) -> !t
  autograd.save %x : !t for %y : !t from %x : !t
  autograd.backward(%y : !t) seeds(%x : !t) retain_graph
  autograd.backward(%y : !t) seeds(%x : !t)
  return %a : !rt.any
}
