// DEFINE: %{lower} = quench-opt %s --split-input-file --ts-to-nd="inputs=f32[B,T]" --nd-pipeline --nd-resolve-strides
// RUN: %{lower} --kernel-pipeline | FileCheck %s
// RUN: %{lower} --kernel-set-target=target=wasm --kernel-pipeline | FileCheck %s

// No loop is left on the host, and the threads share the rows.

// A scan.
// CHECK-LABEL: func @method.forward
// CHECK-NOT: scf.for
// CHECK: rt.launch {{.*}} rows %
// CHECK-NOT: scf.for
// CHECK: kernel.stage scalar
!t = !ts.tensor
func.func @forward(%x: !t) -> !t {
  %last = ts.constant(-1 : i64) : i64
  %none = ts.constant(unit) : none
  %y = ts.call "aten::cumsum"(%x, %last, %none) : (!t, i64, none) -> !t
  ts.yield %y : !t
}

// -----

// A sort, whose keys are in scratch. Before that comes the way for a few long rows.
// CHECK-LABEL: func @method.forward
// CHECK-COUNT-2: rt.launch {{.*}} rows %
// CHECK: } else {
// CHECK-NOT: scf.for
// CHECK: rt.launch {{.*}} rows %{{.*}} scratch %
// CHECK-NOT: scf.for
// CHECK: kernel.stage scalar
!t = !ts.tensor
func.func @forward(%x: !t) -> !t {
  %last = ts.constant(-1 : i64) : i64
  %false = ts.constant(false) : i1
  %sorted, %y = ts.call "aten::sort"(%x, %last, %false) : (!t, i64, i1) -> (!t, !t)
  ts.yield %y : !t
}
