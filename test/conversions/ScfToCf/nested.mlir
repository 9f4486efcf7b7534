// RUN: quench-opt %s --scf-to-cf | FileCheck %s --implicit-check-not=scf.

// The blocks keep the program's order, although the last operation is lowered first.
// CHECK: cf.cond_br %arg0
// CHECK: arith.muli
// CHECK: arith.cmpi slt
// CHECK: cf.cond_br %arg0
// CHECK: arith.subi
// CHECK: return
func.func @nested(%condition: i1, %n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %first = scf.if %condition -> i64 {
    %square = arith.muli %n, %n : i64
    scf.yield %square : i64
  } else {
    scf.yield %n : i64
  }
  %last = scf.for %i = %zero to %n step %one iter_args(%left = %first) -> i64 : i64 {
    %next = scf.if %condition -> i64 {
      %less = arith.subi %left, %i : i64
      scf.yield %less : i64
    } else {
      scf.yield %left : i64
    }
    scf.yield %next : i64
  }
  return %last : i64
}
