// RUN: quench-opt %s --ts-to-nd="inputs=int,float" --canonicalize --cse | FileCheck %s

// A tuple that does not escape leaves no code.

// CHECK-LABEL: func @method.forward
// CHECK-SAME: %[[SECOND:[a-z0-9]*]]: !rt.any)
// CHECK-NEXT: %[[VALUE:.*]] = rt.unbox %[[SECOND]] : f64
// CHECK-NEXT: rt.box %[[VALUE]]
func.func @forward(%a: i64, %b: f64) -> f64 {
  %pair = ts.build(%a, %b) : (i64, f64) -> tuple<i64, f64>
  %last = ts.constant(-1 : i64) : i64
  %item = ts.call "prim::TupleIndex"(%pair, %last) : (tuple<i64, f64>, i64) -> f64
  ts.yield %item : f64
}
