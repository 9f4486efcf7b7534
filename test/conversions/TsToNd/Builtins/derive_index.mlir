// RUN: quench-opt %s --ts-to-nd="inputs=int" --canonicalize --cse | FileCheck %s

// A range's index is plain arithmetic.

// CHECK-LABEL: func @method.forward
// CHECK-DAG: %[[START:.*]] = arith.constant 5 : i64
// CHECK-DAG: %[[STEP:.*]] = arith.constant 3 : i64
// CHECK: %[[SCALED:.*]] = arith.muli %{{.*}}, %[[STEP]]
// CHECK: arith.addi %[[SCALED]], %[[START]]
func.func @forward(%i: i64) -> i64 {
  %start = ts.constant(5 : i64) : i64
  %step = ts.constant(3 : i64) : i64
  %index = ts.call "aten::__derive_index"(%i, %start, %step) : (i64, i64, i64) -> i64
  ts.yield %index : i64
}
