// RUN: quench-opt %s --kernel-form-parallel-loops=remarks --verify-diagnostics | FileCheck %s
// RUN: quench-opt %s --kernel-set-target=target=cuda --kernel-form-parallel-loops | FileCheck %s --check-prefix=GPU

!t = !nd.tensor<?xi64>

// CHECK-LABEL: func @what_a_round_allocates_is_scratch
// CHECK-NOT: rt.allocate
// CHECK: kernel.scratch %arg2
// CHECK: kernel.stage scalar
// CHECK: memref.store
// CHECK: memref.load
// CHECK-NOT: scf.for

// GPU-LABEL: func @what_a_round_allocates_is_scratch
// GPU: scf.if
// GPU-NEXT: scf.for
// GPU: } else {
// GPU: rt.allocate[%{{.*}}, %arg2]
// GPU: kernel.stage scalar
func.func @what_a_round_allocates_is_scratch(%y: !t, %n: i64, %size: i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    %own = rt.allocate [%size] strides [%one] : !t
    rt.store %own + %zero = %i : !t, i64
    %back = rt.load %own + %zero : !t -> i64
    rt.store %y + %i = %back : !t, i64
  } {kernel.parallel}
  return
}

// CHECK-LABEL: func @a_loop_that_may_raise
// CHECK: scf.for
// CHECK-NOT: kernel.launch
func.func @a_loop_that_may_raise(%n: i64, %message: !rt.object) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  scf.for %i = %zero to %n step %one : i64 {
    // expected-remark @below {{the loop stays on the host for this rt.raise}}
    rt.raise ""(%message)
  } {kernel.parallel}
  return
}
