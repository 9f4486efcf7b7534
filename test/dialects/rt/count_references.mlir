// RUN: quench-opt %s --convert-scf-to-cf --rt-count-references | FileCheck %s

// CHECK-LABEL: func @last_use_and_error_path
// CHECK: %[[A:.*]] = rt.call "first"
// CHECK-NEXT: rt.check{{$}}
// CHECK-NEXT: %[[B:.*]] = rt.call "second"(%[[A]])
// CHECK-NEXT: rt.check %[[A]]
// CHECK-NEXT: rt.release %[[A]]
// CHECK-NEXT: return %[[B]]
func.func @last_use_and_error_path() -> !rt.any {
  %a = rt.call "first"() -> !rt.any
  %b = rt.call "second"(%a) -> !rt.any
  return %b : !rt.any
}

// CHECK-LABEL: func @borrowed_argument
// CHECK-SAME: (%[[ARG:.*]]: !rt.any)
// CHECK-NEXT: rt.retain %[[ARG]]
// CHECK-NEXT: return %[[ARG]]
func.func @borrowed_argument(%x: !rt.any) -> !rt.any {
  return %x : !rt.any
}

// CHECK-LABEL: func @unused_on_one_path
// CHECK: %[[A:.*]] = rt.call "first"
// CHECK-COUNT-2: rt.release %[[A]]
// CHECK-NOT: rt.release
func.func @unused_on_one_path(%condition: i1) {
  %a = rt.call "first"() -> !rt.any
  scf.if %condition {
    rt.call "use"(%a)
  }
  return
}
