// RUN: quench-opt %s --ts-to-nd="inputs=bool,f32[N]" --canonicalize --cse | FileCheck %s

// An uninitialised value takes on the type of the other path, and makes no union.

// CHECK-LABEL: func @method.forward
// CHECK: scf.if {{.*}} -> (!nd.tensor<?xf32>)
// CHECK: nd.map neg
// CHECK: else
// CHECK: rt.placeholder : !nd.tensor<?xf32>
// CHECK-NOT: rt.is
func.func @forward(%ready: i1, %x: !ts.tensor) -> !ts.tensor {
  %nothing = ts.uninitialized : !ts.tensor
  %result = ts.if %ready -> !ts.tensor {
    %negated = ts.call "aten::neg"(%x) : (!ts.tensor) -> !ts.tensor
    ts.yield %negated : !ts.tensor
  } else {
    ts.yield %nothing : !ts.tensor
  }
  ts.yield %result : !ts.tensor
}
