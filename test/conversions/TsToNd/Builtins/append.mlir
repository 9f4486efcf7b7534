// RUN: quench-opt %s --ts-to-nd="inputs=int" --canonicalize --cse | FileCheck %s

// A list is virtual until it grows under a condition that only the run can decide.

// CHECK-LABEL: func @method.forward
// CHECK-NOT: "append"
// CHECK: %[[BOX:.*]] = rt.call pure "new_list"()
// CHECK-NOT: "new_list"
// CHECK: scf.for
// CHECK-NOT: }
// CHECK: rt.call "append"
// CHECK-NOT: "append"
func.func @forward(%count: i64) -> !ts.list<i64> {
  %true = ts.constant(true) : i1
  %virtual = ts.build() : () -> !ts.list<i64>
  ts.call "aten::append.t"(%virtual, %count) : (!ts.list<i64>, i64) -> !ts.list<i64>
  %length = ts.call "aten::len.t"(%virtual) : (!ts.list<i64>) -> i64
  %grown = ts.build() : () -> !ts.list<i64>
  ts.loop %count while %true() : () -> () {
  ^body(%i: i64):
    ts.call "aten::append.t"(%grown, %length) : (!ts.list<i64>, i64) -> !ts.list<i64>
    ts.yield %true : i1
  }
  ts.yield %grown : !ts.list<i64>
}
