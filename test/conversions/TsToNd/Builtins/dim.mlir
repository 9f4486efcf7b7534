// RUN: quench-opt %s --ts-to-nd="inputs=f32[B,T]" --canonicalize --cse | FileCheck %s

// The rank is a constant, so a branch on it vanishes, with whatever its dead side holds.

// CHECK-LABEL: func @method.forward
// CHECK-NEXT: %[[RANK:.*]] = arith.constant 2 : i64
// CHECK-NEXT: %[[BOX:.*]] = rt.box %[[RANK]]
// CHECK-NEXT: return %[[BOX]]
func.func @forward(%x: !ts.tensor) -> i64 {
  %rank = ts.call "aten::dim"(%x) : (!ts.tensor) -> i64
  %three = ts.constant(3 : i64) : i64
  %batched = ts.call "aten::eq.int"(%rank, %three) : (i64, i64) -> i1
  ts.if %batched {
    ts.call "mylib::unknown"(%x) : (!ts.tensor) -> ()
    ts.yield
  } else {
    ts.yield
  }
  ts.yield %rank : i64
}
