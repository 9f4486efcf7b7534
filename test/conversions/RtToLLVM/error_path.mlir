// RUN: quench-opt %s --rt-count-references --rt-to-llvm | FileCheck %s

// A failure records the model's source line, and releases what the function holds.

// CHECK: "\0A  at model.py:7\00"
// CHECK-LABEL: llvm.func internal @forward
// CHECK: llvm.call @quench_rt_second
// CHECK: llvm.cond_br
// CHECK: llvm.call @quench_rt_release_value
// CHECK: llvm.return
// CHECK: llvm.call @quench_rt_release_value
func.func @forward() -> !rt.any {
  %a = rt.call "first"() -> !rt.any
  %b = rt.call "second"(%a) -> !rt.any loc("model.py":7:1)
  return %b : !rt.any
}
