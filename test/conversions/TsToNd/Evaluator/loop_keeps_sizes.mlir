// RUN: quench-opt %s --ts-to-nd="inputs=f32[N],int" --canonicalize --cse | FileCheck %s

// A carried size that the body keeps is still the same symbol after the loop.

// CHECK-LABEL: func @method.forward
// CHECK: %[[N:.*]] = nd.size
// CHECK: %[[LAST:.*]] = scf.for
// CHECK-NOT: {{nd.size|rt.raise}}
// CHECK: nd.map mul(%[[LAST]], %{{.*}}) sizes[%[[N]]]
func.func @forward(%x: !ts.tensor, %count: i64) -> !ts.tensor {
  %true = ts.constant(true) : i1
  %last = ts.loop %count while %true(%x) : (!ts.tensor) -> !ts.tensor {
  ^body(%i: i64, %y: !ts.tensor):
    %next = ts.call "aten::neg"(%y) : (!ts.tensor) -> !ts.tensor
    ts.yield %true, %next : i1, !ts.tensor
  }
  %product = ts.call "aten::mul.Tensor"(%last, %x) : (!ts.tensor, !ts.tensor) -> !ts.tensor
  ts.yield %product : !ts.tensor
}
