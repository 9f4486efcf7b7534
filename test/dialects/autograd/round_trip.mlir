// RUN: quench-opt %s | quench-opt | FileCheck %s
// RUN: quench-opt %s --mlir-print-op-generic | quench-opt | FileCheck %s

!t = !nd.tensor<?xf32>
!s = !nd.tensor<f64>

// CHECK-LABEL: func @all(
// CHECK-SAME: %[[X:.*]]: !nd.tensor<?xf32>, %[[S:.*]]: !nd.tensor<f64>, %[[BOX:.*]]: !rt.any)
func.func @all(%x: !t, %s: !s, %box: !rt.any) attributes {autograd.takes_gradients} {
  // CHECK: %[[FLAG:.*]] = autograd.requires_grad %[[X]] : !nd.tensor<?xf32>
  %flag = autograd.requires_grad %x : !t
  // CHECK: autograd.set_requires_grad %[[S]], %[[FLAG]] : !nd.tensor<f64>
  autograd.set_requires_grad %s, %flag : !s
  // CHECK: autograd.retain_grad %[[X]] : !nd.tensor<?xf32>
  autograd.retain_grad %x : !t
  // CHECK: autograd.get_grad %[[X]] : !nd.tensor<?xf32>
  %grad = autograd.get_grad %x : !t

  // CHECK: autograd.grad(%[[S]] : !nd.tensor<f64>) seeds(%[[S]] : !nd.tensor<f64>)
  // CHECK-SAME: inputs(%[[X]], %[[S]] : !nd.tensor<?xf32>, !nd.tensor<f64>) retain_graph create_graph
  %gradients:2, %used:2 = autograd.grad(%s : !s) seeds(%s : !s) inputs(%x, %s : !t, !s)
      create_graph retain_graph
  // CHECK: autograd.backward() seeds(){{$}}
  autograd.backward() seeds()
  // CHECK: autograd.backward{{.*}} into(%[[X]] : !nd.tensor<?xf32>) records(%[[BOX]]) if(%[[FLAG]])
  autograd.backward(%s : !s) seeds(%s : !s) into(%x : !t) records(%box) if(%flag)

  // CHECK: autograd.custom "fourier" variant "inverse"(%[[X]] : !nd.tensor<?xf32>) inputs(%[[S]] :
  %same = autograd.custom "fourier" variant "inverse"(%x : !t) inputs(%s : !s)
  // CHECK: autograd.save %[[S]] : !nd.tensor<f64> for %[[X]] : !nd.tensor<?xf32> from %[[S]] :
  autograd.save %s : !s for %x : !t from %s : !s
  // CHECK: autograd.save for %[[X]] : !nd.tensor<?xf32> from %[[S]] : !nd.tensor<f64> state %[[BOX]]
  autograd.save for %x : !t from %s : !s state %box
  return
}
