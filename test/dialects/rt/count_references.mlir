// RUN: quench-opt %s --rt-count-references | FileCheck %s

// CHECK-LABEL: func @last_use_and_error_path
// CHECK: %[[LIST:.*]] = rt.call "new_list"
// CHECK-NEXT: rt.check{{$}}
// CHECK-NEXT: %[[LENGTH:.*]] = rt.call "length"(%[[LIST]])
// CHECK-NEXT: rt.check holding %[[LIST]]
// CHECK-NEXT: rt.release %[[LIST]]
// CHECK-NEXT: return %[[LENGTH]]
func.func @last_use_and_error_path() -> !rt.any {
  %list = rt.call "new_list"() -> !rt.any
  %length = rt.call "length"(%list) -> !rt.any
  return %length : !rt.any
}

// CHECK-LABEL: func @borrowed_argument
// CHECK-SAME: (%[[ARG:.*]]: !rt.any)
// CHECK-NEXT: rt.retain %[[ARG]]
// CHECK-NEXT: return %[[ARG]]
func.func @borrowed_argument(%x: !rt.any) -> !rt.any {
  return %x : !rt.any
}

// CHECK-LABEL: func @unused_on_one_path
// CHECK: %[[LIST:.*]] = rt.call "new_list"
// CHECK-COUNT-2: rt.release %[[LIST]]
// CHECK-NOT: rt.release
func.func @unused_on_one_path(%condition: i1) {
  %list = rt.call "new_list"() -> !rt.any
  cf.cond_br %condition, ^use, ^end
^use:
  rt.call "print"(%list)
  cf.br ^end
^end:
  return
}

// CHECK-LABEL: func @a_reference_moves_through_a_box
// CHECK-NOT: {{rt.retain|rt.release}}
func.func @a_reference_moves_through_a_box() -> !rt.any {
  %list = rt.call "new_list"() -> !rt.any
  %object = rt.unbox %list : !rt.object
  %again = rt.box %object : !rt.object as list
  return %again : !rt.any
}

// CHECK-LABEL: func @constants_have_no_count
// CHECK-NOT: {{rt.retain|rt.release}}
func.func @constants_have_no_count() -> !rt.any {
  %text = rt.string "text"
  %box = rt.box %text : !rt.object as string
  rt.call "print"(%box)
  return %box : !rt.any
}

// CHECK-LABEL: func @text_grows_in_place_at_its_last_use
// CHECK: rt.call "format"(
// CHECK: rt.call "format_onto"(
func.func @text_grows_in_place_at_its_last_use(%pattern: !rt.any, %borrowed: !rt.any) -> !rt.any {
  %own = rt.call "format"(%pattern, %borrowed) -> !rt.any
  %longer = rt.call "format"(%pattern, %own) -> !rt.any
  return %longer : !rt.any
}
