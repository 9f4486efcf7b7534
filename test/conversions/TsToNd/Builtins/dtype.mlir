// RUN: quench-opt %s --ts-to-nd="inputs=f64[B]" --canonicalize --cse | FileCheck %s

// The dtype is a constant, with PyTorch's number for it.

// CHECK-LABEL: func @method.forward
// CHECK-NEXT: %[[DTYPE:.*]] = arith.constant 7 : i64
// CHECK-NEXT: rt.box %[[DTYPE]]
func.func @forward(%x: !ts.tensor) -> i64 {
  %dtype = ts.call "prim::dtype"(%x) : (!ts.tensor) -> i64
  ts.yield %dtype : i64
}
