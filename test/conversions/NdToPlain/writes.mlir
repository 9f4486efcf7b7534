// RUN: quench-opt %s --nd-to-plain --canonicalize --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=rt. --implicit-check-not=nd.copy

// A method loses its boxes and gets its own name. A raise becomes an assertion.
// CHECK: func @forward(%[[X:.*]]: !nd.tensor<3xf32>, %[[FAILS:.*]]: i1) -> !nd.tensor<3xf32>
// CHECK: %[[PASSES:.*]] = arith.xori %[[FAILS]]
// CHECK: cf.assert %[[PASSES]], "ValueError: out of range"
// CHECK: return %[[X]]
module attributes {rt.methods = [#rt.method<"forward" = @method(
    <name = "x", spelling = "f32[3]">, <name = "fails", spelling = "bool">)>]} {
  func.func @initialize() {
    return
  }
  func.func @method(%x: !rt.any, %box: !rt.any) -> !rt.any {
    %fails = rt.unbox %box : i1
    scf.if %fails {
      %message = rt.string "out of range"
      rt.raise "ValueError"(%message)
    }
    return %x : !rt.any
  }
}

// -----

// A loop carries the tensor that it writes a row of, and needs no pool.
// CHECK: func @rows
// CHECK-NOT: nd.concat
// CHECK: %[[ALL:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args(%[[SOME:.*]] = {{.*}} -> (!nd.tensor<5x3xf32>)
// CHECK:   %[[MORE:.*]] = plain.insert {{.*}} into %[[SOME]] at[%[[I]],
// CHECK:   scf.yield %[[MORE]]
// CHECK: return %[[ALL]]
module attributes {rt.methods = [#rt.method<"rows" = @method(<name = "x", spelling = "f32[3]">)>]} {
  func.func @initialize() {
    return
  }
  func.func @method(%box: !rt.any) -> !rt.any {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %five = arith.constant 5 : i64
    %x = rt.unbox %box : !nd.tensor<3xf32>
    %y = nd.empty : () -> !nd.tensor<5x3xf32>
    scf.for %i = %zero to %five step %one : i64 {
      %row = nd.view %y by affine_map<(j)[i] -> (i, j)>[%i] : (!nd.tensor<5x3xf32>, i64) -> !nd.tensor<3xf32>
      nd.copy %row = %x : !nd.tensor<3xf32>, !nd.tensor<3xf32>
    }
    %result = rt.box %y : !nd.tensor<5x3xf32> as tensor<f32, 2>
    return %result : !rt.any
  }
}

// -----

// CHECK: func @count(%[[OLD:.*]]: i64) -> (i64, i64)
// CHECK-SAME: name = "state.calls"
// CHECK-SAME: name = "result"{{.*}}name = "next.calls"
// CHECK: %[[NEW:.*]] = arith.addi %[[OLD]]
// CHECK: return %[[OLD]], %[[NEW]]
// CHECK: func @initial_state() -> i64
// CHECK: arith.constant 7
module attributes {rt.methods = [#rt.method<"count" = @method>], rt.state_slots = 1,
                   plain.slot_paths = ["calls"]} {
  func.func @initialize() {
    %seven = arith.constant 7 : i64
    %box = rt.box %seven : i64 as int
    rt.set_state 0 = %box
    return
  }
  func.func @method() -> !rt.any {
    %one = arith.constant 1 : i64
    %box = rt.get_state 0
    %old = rt.unbox %box : i64
    %new = arith.addi %old, %one : i64
    %next = rt.box %new : i64 as int
    rt.set_state 0 = %next
    return %box : !rt.any
  }
}
