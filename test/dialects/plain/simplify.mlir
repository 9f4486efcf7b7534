// RUN: quench-opt %s --plain-simplify --canonicalize | FileCheck %s

// CHECK-LABEL: func @slice_then_reorder
// CHECK: %[[ROWS:.*]] = plain.slice {{.*}} by [2, 1] {{.*}} -> !nd.tensor<2x3xf32>
// CHECK: nd.view %[[ROWS]]
func.func @slice_then_reorder(%x: !nd.tensor<5x3xf32>) -> !nd.tensor<3x2xf32> {
  %y = nd.view %x by affine_map<(i, j) -> (2 * j + 1, i)> : (!nd.tensor<5x3xf32>) -> !nd.tensor<3x2xf32>
  return %y : !nd.tensor<3x2xf32>
}

// CHECK-LABEL: func @split_is_a_reshape
// CHECK-NEXT: nd.reshape
// CHECK-NEXT: return
func.func @split_is_a_reshape(%x: !nd.tensor<6xf32>) -> !nd.tensor<2x3xf32> {
  %y = nd.view %x by affine_map<(i, j) -> (3 * i + j)> : (!nd.tensor<6xf32>) -> !nd.tensor<2x3xf32>
  return %y : !nd.tensor<2x3xf32>
}

// CHECK-LABEL: func @windows_are_taken
// CHECK: plain.take {{.*}} along 0 : (!nd.tensor<6xf32>, !nd.tensor<4x3xi64>)
func.func @windows_are_taken(%x: !nd.tensor<6xf32>) -> !nd.tensor<4x3xf32> {
  %y = nd.view %x by affine_map<(i, j) -> (i + j)> : (!nd.tensor<6xf32>) -> !nd.tensor<4x3xf32>
  return %y : !nd.tensor<4x3xf32>
}

// CHECK-LABEL: func @embedding
// CHECK-SAME: (%[[TABLE:.*]]: !nd.tensor<9x4xf32>, %[[WORDS:.*]]: !nd.tensor<5xi64>)
// CHECK-NEXT: plain.take %[[TABLE]][%[[WORDS]]] along 0
func.func @embedding(%table: !nd.tensor<9x4xf32>, %words: !nd.tensor<5xi64>) -> !nd.tensor<5x4xf32> {
  %count = nd.iota : () -> !nd.tensor<4xi64>
  %rows = nd.view %words by affine_map<(i, j) -> (i)> : (!nd.tensor<5xi64>) -> !nd.tensor<5x4xi64>
  %columns = nd.view %count by affine_map<(i, j) -> (j)> : (!nd.tensor<4xi64>) -> !nd.tensor<5x4xi64>
  %y = nd.gather %table[%rows, %columns]
      : (!nd.tensor<9x4xf32>, !nd.tensor<5x4xi64>, !nd.tensor<5x4xi64>) -> !nd.tensor<5x4xf32>
  return %y : !nd.tensor<5x4xf32>
}

// CHECK-LABEL: func @transposed_weight
// CHECK-NEXT: nd.constant(dense_resource<[[NAME:.*]]> : tensor<2x2xi8>)
// CHECK-NEXT: return
// CHECK: [[NAME]]: "0x0100000001030204"
func.func @transposed_weight() -> !nd.tensor<2x2xi8> {
  %x = nd.constant(dense_resource<saved> : tensor<4xi8>) : !nd.tensor<4xi8>
  %y = nd.view %x by affine_map<(i, j) -> (i + 2 * j)> : (!nd.tensor<4xi8>) -> !nd.tensor<2x2xi8>
  return %y : !nd.tensor<2x2xi8>
}

{-# dialect_resources: {builtin: {saved: "0x0100000001020304"}} #-}
