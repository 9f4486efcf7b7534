// RUN: quench-opt %s --rt-guard-effects | FileCheck %s

// CHECK-LABEL: func @checked
// CHECK: rt.call "check_range"
// CHECK-NEXT: %[[LOCAL:.*]] = rt.call pure "new_list"
// CHECK-NEXT: rt.call "pop"(%[[LOCAL]],
// CHECK-NEXT: rt.call "before_change"()
// CHECK-NEXT: rt.call "pop"(%arg0,
// CHECK-NEXT: rt.call "await_checks"()
// CHECK-NEXT: rt.call "print"
// CHECK-NEXT: %[[BEFORE:.*]] = rt.get_state 0
// CHECK-NEXT: rt.call "before_change"(%[[BEFORE]], %arg0)
// CHECK-NEXT: rt.set_state 0 = %arg0
func.func @checked(%given: !rt.any) -> !rt.any {
  %none = rt.box as none
  rt.call "check_range"(%none, %none, %given, %none, %none)
  %local = rt.call pure "new_list"() -> !rt.any
  rt.call "pop"(%local, %none)
  rt.call "pop"(%given, %none)
  rt.call "print"(%none)
  rt.set_state 0 = %given
  return %none : !rt.any
}

// CHECK-LABEL: func @unchecked
// CHECK-NOT: await_checks
// CHECK: rt.call "before_draw"()
// CHECK-NEXT: rt.call "random_key"
func.func @unchecked(%given: !rt.any) -> !rt.any {
  rt.call "print"(%given)
  %key = rt.call "random_key"() -> !rt.any
  return %key : !rt.any
}
