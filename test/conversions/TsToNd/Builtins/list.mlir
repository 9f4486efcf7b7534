// RUN: quench-opt %s --ts-to-nd="inputs=f32[B,T]" --canonicalize --cse | FileCheck %s

// A copy of a virtual list is virtual, and changes apart from the original.

// CHECK-LABEL: func @method.forward
// CHECK-NEXT: %[[LENGTH:.*]] = arith.constant 2 : i64
// CHECK-NEXT: rt.box %[[LENGTH]]
func.func @forward(%x: !ts.tensor) -> i64 {
  %sizes = ts.call "aten::size"(%x) : (!ts.tensor) -> !ts.list<i64>
  %copy = ts.call "aten::list.t"(%sizes) : (!ts.list<i64>) -> !ts.list<i64>
  %one = ts.constant(1 : i64) : i64
  ts.call "aten::append.t"(%copy, %one) : (!ts.list<i64>, i64) -> !ts.list<i64>
  %length = ts.call "aten::len.t"(%sizes) : (!ts.list<i64>) -> i64
  ts.yield %length : i64
}
