// RUN: quench-opt %s --ts-to-nd="inputs=i32[N]" --canonicalize --cse | FileCheck %s

// The element is loaded after a check of the count, as a number of the dtype's kind.

// CHECK-LABEL: func @method.forward
// CHECK: arith.cmpi
// CHECK: rt.raise
// CHECK: nd.load {{.*}} : !nd.tensor<?xi32> -> i64
func.func @forward(%x: !ts.tensor) -> !ts.number {
  %number = ts.call "aten::item"(%x) : (!ts.tensor) -> !ts.number
  ts.yield %number : !ts.number
}
