// RUN: quench-opt %s --nd-to-linalg --canonicalize | FileCheck %s

!m = !nd.tensor<4x8xf32>

// CHECK-LABEL: func @a_fused_producer_gets_no_memory
// CHECK: rt.allocate
// CHECK-NEXT: kernel.launch
// CHECK: kernel.stage elementwise
// CHECK: %[[EXP:.*]] = math.exp
// CHECK-NEXT: arith.negf %[[EXP]]
// CHECK-NOT: kernel.launch
func.func @a_fused_producer_gets_no_memory(%x: !m) -> !m {
  %a = nd.map exp(%x) {kernel.fusion = #kernel.fusion<fused>} : (!m) -> !m
  %b = nd.map neg(%a) : (!m) -> !m
  return %b : !m
}

// The loops go in the order of the result's memory, and the view leaves only strides.
// CHECK-LABEL: func @layout
// CHECK: kernel.view {{.*}} -> memref<8x4xi64, strided<[1, 0]>>
// CHECK: kernel.view {{.*}} -> memref<8x4xf32, strided<[4, 1]>>
func.func @layout() -> !m {
  %i = nd.iota {kernel.fusion = #kernel.fusion<fused>} : () -> !nd.tensor<8xi64>
  %rows = nd.view %i by affine_map<(i, j) -> (j)> : (!nd.tensor<8xi64>) -> !nd.tensor<4x8xi64>
  %y = nd.map cast(%rows) {kernel.layout = #kernel.layout<1, 0>} : (!nd.tensor<4x8xi64>) -> !m
  return %y : !m
}

!signal = !nd.tensor<8000x64xf32>
!padded = !nd.tensor<8002x64xf32>
!windows = !nd.tensor<8000x3x64xf32>

// CHECK-LABEL: func @bands
// CHECK: kernel.launch
// CHECK-NEXT: %[[SCRATCH:.*]] = kernel.scratch
// CHECK-NEXT: scf.forall
// CHECK-COUNT-3: kernel.stage elementwise
// CHECK: kernel.view %[[SCRATCH]] : {{.*}} -> memref<{{[0-9][0-9][0-9]0?}}x3x64xf32, strided<[64, 64, 1]>>
// CHECK: kernel.stage matmul
// CHECK-NOT: kernel.launch
func.func @bands(%x: !signal, %w: !nd.tensor<3x64x64xf32>) -> !signal {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %p = nd.pad %x at [%one, %zero] with %zero {kernel.fusion = #kernel.fusion<banded>}
      : (!signal, i64, i64, i64) -> !padded
  %v = nd.view %p by affine_map<(t, k, c) -> (t + k, c)> : (!padded) -> !windows
  %y = nd.contract %v, %w batch 0 : (!windows, !nd.tensor<3x64x64xf32>) -> !signal
  return %y : !signal
}
