// RUN: quench-opt %s --ts-to-nd="inputs=int" --canonicalize --cse | FileCheck %s

// Constants are formatted at compile time, and the rest by the runtime.

// CHECK-LABEL: func @method.forward
// CHECK: rt.string "7 of {}"
// CHECK: rt.call "format"
// CHECK-NOT: "format"
func.func @forward(%count: i64) -> !ts.str {
  %pattern = ts.constant("{} of {}") : !ts.str
  %seven = ts.constant(7 : i64) : i64
  %hole = ts.constant("{}") : !ts.str
  %half = ts.call "aten::format"(%pattern, %seven, %hole) : (!ts.str, i64, !ts.str) -> !ts.str
  %whole = ts.call "aten::format"(%half, %count) : (!ts.str, i64) -> !ts.str
  ts.yield %whole : !ts.str
}
