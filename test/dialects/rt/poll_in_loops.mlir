// RUN: quench-opt %s --convert-scf-to-cf --rt-poll-in-loops | FileCheck %s

// CHECK-LABEL: func @outer_always_and_inner_seldom
// CHECK: ^{{.*}}(%{{[^,]*}}: i64):
// CHECK-NEXT: rt.call "poll"
// CHECK: ^{{.*}}(%{{.*}}: i64, %[[BEFORE:.*]]: i64):
// CHECK: %[[LEFT:.*]] = arith.subi %[[BEFORE]]
// CHECK: cf.cond_br %{{.*}} weights([1, 1024]), ^[[DUE:.*]], ^{{.*}}(%[[LEFT]] : i64)
// CHECK-NEXT: ^[[DUE]]:
// CHECK-NEXT: rt.call "poll"
// CHECK-NOT: "poll"
func.func @outer_always_and_inner_seldom(%zero: i64, %one: i64, %count: i64) {
  scf.for %i = %zero to %count step %one : i64 {
    scf.for %j = %zero to %count step %one : i64 {
      rt.call "work"()
    }
  }
  return
}
