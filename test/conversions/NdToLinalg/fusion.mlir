// RUN: quench-opt %s --nd-to-linalg=cpu=x86-64-v3 --canonicalize | FileCheck %s

!m = !nd.tensor<4x8xf32>
!row = !nd.tensor<8xf32>

// CHECK-LABEL: func @chain
// CHECK-COUNT-1: rt.allocate
// CHECK-NEXT: rt.launch
// CHECK-NEXT: return
func.func @chain(%x: !m) -> !m {
  %a = nd.map exp(%x) : (!m) -> !m
  %b = nd.map mul(%a, %a) : (!m, !m) -> !m
  %c = nd.map add(%b, %a) : (!m, !m) -> !m
  return %c : !m
}

// A broadcast would compute each element four times.
// CHECK-LABEL: func @not_through_a_broadcast
// CHECK-COUNT-2: rt.launch
func.func @not_through_a_broadcast(%x: !row) -> !m {
  %a = nd.map exp(%x) : (!row) -> !row
  %rows = nd.view %a by affine_map<(i, j) -> (j)> : (!row) -> !m
  %b = nd.map neg(%rows) : (!m) -> !m
  return %b : !m
}

// CHECK-LABEL: func @not_across_a_write
// CHECK: rt.launch
// CHECK: rt.store
// CHECK: rt.launch
func.func @not_across_a_write(%x: !row, %i: i64) -> !row {
  %a = nd.map exp(%x) : (!row) -> !row
  nd.store %x[%i] = %i : !row, i64
  %b = nd.map neg(%a) : (!row) -> !row
  return %b : !row
}

// CHECK-LABEL: func @equal_kernels_are_shared
// CHECK: rt.launch @[[KERNEL:[a-z0-9]*]]
// CHECK: rt.launch @[[KERNEL]]
func.func @equal_kernels_are_shared(%x: !row, %y: !row) -> (!row, !row) {
  %a = nd.map tanh(%x) : (!row) -> !row
  %b = nd.map tanh(%y) : (!row) -> !row
  return %a, %b : !row, !row
}

// CHECK-LABEL: func @small_windows_fuse_with_what_follows
// CHECK: rt.launch
// CHECK-NEXT: return
func.func @small_windows_fuse_with_what_follows(%x: !m) -> !nd.tensor<2x8xf32> {
  %taps = nd.view %x by affine_map<(i, j, k) -> (i + k, j)> : (!m) -> !nd.tensor<2x8x3xf32>
  %peaks = nd.reduce max %taps : (!nd.tensor<2x8x3xf32>) -> !nd.tensor<2x8xf32>
  %y = nd.map neg(%peaks) : (!nd.tensor<2x8xf32>) -> !nd.tensor<2x8xf32>
  return %y : !nd.tensor<2x8xf32>
}

// CHECK-LABEL: func @a_stack_is_one_kernel
// CHECK: rt.launch
// CHECK-NEXT: return
func.func @a_stack_is_one_kernel(%x: !nd.tensor<1x8xf32>) -> !nd.tensor<2x8xf32> {
  %shared = nd.map exp(%x) : (!nd.tensor<1x8xf32>) -> !nd.tensor<1x8xf32>
  %a = nd.map neg(%shared) : (!nd.tensor<1x8xf32>) -> !nd.tensor<1x8xf32>
  %b = nd.map sqrt(%shared) : (!nd.tensor<1x8xf32>) -> !nd.tensor<1x8xf32>
  %y = nd.concat(%a, %b) along 0 : (!nd.tensor<1x8xf32>, !nd.tensor<1x8xf32>) -> !nd.tensor<2x8xf32>
  return %y : !nd.tensor<2x8xf32>
}
