// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v4 --nd-to-linalg --kernel-chain-matmuls \
// RUN:   | FileCheck %s

!rows = !nd.tensor<3000x8xf32>
!keys = !nd.tensor<8x3000xf32>
!scores = !nd.tensor<3000x3000xf32>

// The weights overwrite the scores, and only the result gets memory.
// CHECK-LABEL: func @large
// CHECK: rt.allocate{{.*}} : !nd.tensor<3000x8xf32>
// CHECK-NOT: rt.allocate
// CHECK: kernel.row_block
// CHECK: kernel.scratch
// CHECK-NOT: kernel.scratch
// CHECK: kernel.stage matmul attributes {row_loops = 1
// CHECK: kernel.stage elementwise attributes {row_loops = 1
// CHECK: kernel.stage matmul attributes {row_loops = 1
func.func @large(%q: !rows, %k: !keys, %v: !rows) -> !rows {
  %scores = nd.contract %q, %k batch 0 : (!rows, !keys) -> !scores
  %weights = nd.map exp(%scores) : (!scores) -> !scores
  %mixed = nd.contract %weights, %v batch 0 : (!scores, !rows) -> !rows
  return %mixed : !rows
}

// Each row needs a column of the scores.
// CHECK-LABEL: func @transposed
// CHECK-NOT: kernel.row_block
func.func @transposed(%q: !rows, %k: !keys, %v: !rows) -> !rows {
  %scores = nd.contract %q, %k batch 0 : (!rows, !keys) -> !scores
  %columns = nd.view %scores by affine_map<(i, j) -> (j, i)> : (!scores) -> !scores
  %mixed = nd.contract %columns, %v batch 0 : (!scores, !rows) -> !rows
  return %mixed : !rows
}

!small = !nd.tensor<32x32xf32>
// CHECK-LABEL: func @small
// CHECK-NOT: kernel.row_block
func.func @small(%x: !small) -> !small {
  %square = nd.contract %x, %x batch 0 : (!small, !small) -> !small
  %cube = nd.contract %square, %x batch 0 : (!small, !small) -> !small
  return %cube : !small
}
