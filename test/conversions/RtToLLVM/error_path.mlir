// RUN: quench-opt %s --rt-to-llvm | FileCheck %s

// A failure records the model's source line, and releases what the function holds.

// CHECK: "\0A  at model.py:7\00"
// CHECK-LABEL: llvm.func internal @forward
// CHECK: llvm.call @quench_rt_length
// CHECK: llvm.cond_br
// CHECK: llvm.call @quench_rt_release_value
// CHECK: llvm.return
// CHECK: llvm.call @quench_rt_release_value
func.func @forward() -> !rt.any {
  %list = rt.call "new_list"() -> !rt.any
  rt.check
  %length = rt.call "length"(%list) -> !rt.any
  rt.check holding %list : !rt.any loc("model.py":7:1)
  rt.release %list : !rt.any
  return %length : !rt.any
}
