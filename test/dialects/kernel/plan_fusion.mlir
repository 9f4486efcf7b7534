// RUN: quench-opt %s --kernel-plan-fusion | FileCheck %s

!m = !nd.tensor<4x8xf32>
!row = !nd.tensor<8xf32>

// CHECK-LABEL: func @chain
// CHECK: exp({{.*}}fusion<fused>
// CHECK: mul({{.*}}fusion<fused>
// CHECK-NOT: fusion
func.func @chain(%x: !m) -> !m {
  %a = nd.map exp(%x) : (!m) -> !m
  %b = nd.map mul(%a, %a) : (!m, !m) -> !m
  %c = nd.map add(%b, %a) : (!m, !m) -> !m
  return %c : !m
}

// A broadcast would compute each element four times.
// CHECK-LABEL: func @not_through_a_broadcast
// CHECK-NOT: fusion
func.func @not_through_a_broadcast(%x: !row) -> !m {
  %a = nd.map exp(%x) : (!row) -> !row
  %rows = nd.view %a by affine_map<(i, j) -> (j)> : (!row) -> !m
  %b = nd.map neg(%rows) : (!m) -> !m
  return %b : !m
}

// CHECK-LABEL: func @not_across_a_write
// CHECK-NOT: fusion
func.func @not_across_a_write(%x: !row, %i: i64) -> !row {
  %a = nd.map exp(%x) : (!row) -> !row
  nd.store %x[%i] = %i : !row, i64
  %b = nd.map neg(%a) : (!row) -> !row
  return %b : !row
}

// CHECK-LABEL: func @cheap_work_is_repeated
// CHECK: nd.iota {{.*}}fusion<duplicated>
// CHECK: exp({{.*}}fusion<unused>
func.func @cheap_work_is_repeated(%x: !row) -> (!nd.tensor<8xi64>, !nd.tensor<8xi64>) {
  %i = nd.iota : () -> !nd.tensor<8xi64>
  %unused = nd.map exp(%x) : (!row) -> !row
  %y = nd.map neg(%i) : (!nd.tensor<8xi64>) -> !nd.tensor<8xi64>
  return %i, %y : !nd.tensor<8xi64>, !nd.tensor<8xi64>
}

// CHECK-LABEL: func @small_windows_fuse_with_what_follows
// CHECK: nd.reduce {{.*}}fusion<fused>, kernel.unrolled
func.func @small_windows_fuse_with_what_follows(%x: !m) -> !nd.tensor<2x8xf32> {
  %taps = nd.view %x by affine_map<(i, j, k) -> (i + k, j)> : (!m) -> !nd.tensor<2x8x3xf32>
  %peaks = nd.reduce max %taps : (!nd.tensor<2x8x3xf32>) -> !nd.tensor<2x8xf32>
  %y = nd.map neg(%peaks) : (!nd.tensor<2x8xf32>) -> !nd.tensor<2x8xf32>
  return %y : !nd.tensor<2x8xf32>
}

// CHECK-LABEL: func @a_stack_is_one_stage
// CHECK-COUNT-3: fusion<fused>
// CHECK: nd.concat{{.*}}kernel.joint
func.func @a_stack_is_one_stage(%x: !nd.tensor<1x8xf32>) -> !nd.tensor<2x8xf32> {
  %shared = nd.map exp(%x) : (!nd.tensor<1x8xf32>) -> !nd.tensor<1x8xf32>
  %a = nd.map neg(%shared) : (!nd.tensor<1x8xf32>) -> !nd.tensor<1x8xf32>
  %b = nd.map sqrt(%shared) : (!nd.tensor<1x8xf32>) -> !nd.tensor<1x8xf32>
  %y = nd.concat(%a, %b) along 0 : (!nd.tensor<1x8xf32>, !nd.tensor<1x8xf32>) -> !nd.tensor<2x8xf32>
  return %y : !nd.tensor<2x8xf32>
}

!padded = !nd.tensor<6x8xf32>
!windows = !nd.tensor<4x3x8xf32>
!filters = !nd.tensor<3x8x8xf32>

// The first convolution writes straight into the second one's padding.
// CHECK-LABEL: func @padding
// CHECK: nd.pad {{.*}}fusion<banded>
// CHECK: nd.contract {{.*}}fusion<fused>
// CHECK-NOT: fusion
func.func @padding(%x: !m, %w: !filters) -> !m {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %p = nd.pad %x at [%one, %zero] with %zero : (!m, i64, i64, i64) -> !padded
  %v = nd.view %p by affine_map<(t, k, c) -> (t + k, c)> : (!padded) -> !windows
  %y = nd.contract %v, %w batch 0 : (!windows, !filters) -> !m
  %q = nd.pad %y at [%one, %zero] with %zero : (!m, i64, i64, i64) -> !padded
  %u = nd.view %q by affine_map<(t, k, c) -> (t + k, c)> : (!padded) -> !windows
  %z = nd.contract %u, %w batch 0 : (!windows, !filters) -> !m
  return %z : !m
}

// CHECK-LABEL: func @costly_work_is_done_once
// CHECK-NOT: <banded>
func.func @costly_work_is_done_once(%x: !m, %w: !filters) -> !m {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %y = nd.map tanh(%x) : (!m) -> !m
  %p = nd.pad %y at [%one, %zero] with %zero : (!m, i64, i64, i64) -> !padded
  %v = nd.view %p by affine_map<(t, k, c) -> (t + k, c)> : (!padded) -> !windows
  %z = nd.contract %v, %w batch 0 : (!windows, !filters) -> !m
  return %z : !m
}
