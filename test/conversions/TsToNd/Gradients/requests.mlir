// RUN: quench-opt %s --ts-to-nd="inputs=f32[3] differentiate=false" -o %t
// RUN: FileCheck %s --check-prefix=ASKED < %t
// RUN: quench-opt %t --nd-differentiate | FileCheck %s --check-prefix=ANSWERED
// RUN: quench-opt %s --ts-to-nd="inputs=f32[3]" | FileCheck %s --check-prefix=ANSWERED

// The evaluator only records what the model asks of autograd. Its text is all that the pass needs.

// ASKED-LABEL: func @method.forward
// ASKED-SAME: attributes {autograd.takes_gradients}
// ASKED: %[[X:.*]] = rt.unbox %{{.*}} {autograd.argument = 0 : i64}
// ASKED: autograd.set_requires_grad %[[X]]
// ASKED: %[[Y:.*]] = nd.map sin(%[[X]]) {autograd.operator = "aten::sin"}
// ASKED: autograd.save %[[X]] : {{.*}} for %[[Y]] : {{.*}} from %[[X]]
// ASKED: autograd.backward(%[[Y]] : !nd.tensor<3xf32>) seeds(%[[X]] : !nd.tensor<3xf32>) {
// ASKED-NOT: nd.map cos

// ANSWERED-LABEL: func @method.forward
// ANSWERED-NOT: autograd.
// ANSWERED: nd.map cos
// ANSWERED-NOT: autograd.
func.func @forward(%x: !ts.tensor) -> none {
  %none = ts.constant(unit) : none
  %true = ts.constant(true) : i1
  %false = ts.constant(false) : i1
  %leaf = ts.call "aten::requires_grad_"(%x, %true) : (!ts.tensor, i1) -> !ts.tensor
  %y = ts.call "aten::sin"(%leaf) : (!ts.tensor) -> !ts.tensor
  ts.call "aten::backward"(%y, %x, %none, %false) : (!ts.tensor, !ts.tensor, none, i1) -> ()
  ts.yield %none : none
}
