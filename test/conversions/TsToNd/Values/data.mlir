// RUN: quench-opt %s --ts-to-nd="inputs=f32[N]" --canonicalize --cse | FileCheck %s

// `.data` is a view of the same memory.

// CHECK-LABEL: func @method.forward
// CHECK: %[[X:.*]] = rt.unbox
// CHECK: %[[VIEW:.*]] = nd.view %[[X]]
// CHECK-NEXT: rt.box %[[VIEW]]
func.func @forward(%x: !ts.tensor) -> !ts.tensor {
  %data = ts.call "prim::data"(%x) : (!ts.tensor) -> !ts.tensor
  ts.yield %data : !ts.tensor
}
