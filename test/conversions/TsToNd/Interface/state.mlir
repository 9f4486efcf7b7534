// RUN: quench-opt %s --ts-to-nd --canonicalize | FileCheck %s

// Only an attribute that is written gets a state slot; the other stays a constant.

// CHECK: rt.state_slots = 1
// CHECK-LABEL: func @initialize
// CHECK: rt.set_state 0
// CHECK-LABEL: func @method.forward
// CHECK: %[[STEP:.*]] = arith.constant 4 : i64
// CHECK: rt.get_state 0
// CHECK: arith.addi %{{.*}}, %[[STEP]]
// CHECK: rt.set_state 0
!counter = !ts.object<"Counter">
module attributes {ts.root = @self} {
  ts.class @Counter fields ["count", "step"] methods {forward = @forward}
  ts.global @self : !counter = [0, 4]
  func.func @forward(%self: !counter) -> i64 {
    %count = ts.get_attr %self["count"] : !counter -> i64
    %step = ts.get_attr %self["step"] : !counter -> i64
    %next = ts.call "aten::add.int"(%count, %step) : (i64, i64) -> i64
    ts.set_attr %self["count"] = %next : !counter, i64
    ts.yield %next : i64
  }
}
