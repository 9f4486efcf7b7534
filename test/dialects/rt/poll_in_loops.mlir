// RUN: quench-opt %s --rt-poll-in-loops | FileCheck %s

// CHECK-LABEL: func @outer_always_and_inner_seldom
// CHECK: ^bb1:
// CHECK-NEXT: rt.call "poll"
// CHECK: ^{{.*}}(%[[BEFORE:.*]]: i64):
// CHECK: %[[LEFT:.*]] = arith.subi %[[BEFORE]]
// CHECK: cf.cond_br %{{.*}} weights([1, 1024]), ^[[DUE:.*]], ^{{.*}}(%[[LEFT]] : i64)
// CHECK-NEXT: ^[[DUE]]:
// CHECK-NEXT: rt.call "poll"
// CHECK-NOT: "poll"
func.func @outer_always_and_inner_seldom(%more_rows: i1, %more_columns: i1) {
  cf.br ^outer
^outer:
  cf.cond_br %more_rows, ^inner, ^end
^inner:
  rt.call "print"()
  cf.cond_br %more_columns, ^inner, ^outer
^end:
  return
}

// CHECK-LABEL: func @no_loop
// CHECK-NOT: "poll"
func.func @no_loop(%condition: i1) {
  cf.cond_br %condition, ^print, ^end
^print:
  rt.call "print"()
  cf.br ^end
^end:
  return
}
