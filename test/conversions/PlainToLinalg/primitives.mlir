// RUN: quench-opt %s --plain-to-linalg --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=nd. --implicit-check-not=plain.

// A view that only reorders is left to the indexing map.
// CHECK: #[[SWAPPED:.*]] = affine_map<(d0, d1) -> (d1, d0)>
// CHECK-LABEL: func @map
// CHECK-SAME: (%[[X:.*]]: tensor<3x2xf32>)
// CHECK-NOT: linalg.transpose
// CHECK: linalg.generic {indexing_maps = [#[[SWAPPED]], {{.*}} ins(%[[X]] :
// CHECK: math.exp
func.func @map(%x: !nd.tensor<3x2xf32>) -> !nd.tensor<2x3xf32> {
  %t = nd.view %x by affine_map<(i, j) -> (j, i)> : (!nd.tensor<3x2xf32>) -> !nd.tensor<2x3xf32>
  %y = nd.map exp(%t) : (!nd.tensor<2x3xf32>) -> !nd.tensor<2x3xf32>
  return %y : !nd.tensor<2x3xf32>
}

// CHECK-LABEL: func @reduce
// CHECK: linalg.reduce { arith.addf{{.*}} dimensions = [1]
func.func @reduce(%x: !nd.tensor<2x3xf32>) -> !nd.tensor<2xf32> {
  %y = nd.reduce sum %x : (!nd.tensor<2x3xf32>) -> !nd.tensor<2xf32>
  return %y : !nd.tensor<2xf32>
}

// CHECK-LABEL: func @rows_become_one_dimension
// CHECK: linalg.matmul ins({{.*}} : tensor<8x5xf32>, tensor<5x9xf32>)
// CHECK: tensor.expand_shape
func.func @rows_become_one_dimension(%a: !nd.tensor<2x4x5xf32>, %b: !nd.tensor<5x9xf32>) -> !nd.tensor<2x4x9xf32> {
  %y = nd.contract %a, %b batch 0 : (!nd.tensor<2x4x5xf32>, !nd.tensor<5x9xf32>) -> !nd.tensor<2x4x9xf32>
  return %y : !nd.tensor<2x4x9xf32>
}

// Upstream would take the tensor to stay empty.
// CHECK-LABEL: func @growing_loop
// CHECK-NOT: scf.for
// CHECK: scf.while
func.func @growing_loop(%x: !nd.tensor<1xf32>, %count: i64) -> !nd.tensor<?xf32> {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %none = nd.fill %zero sizes[%zero] : (i64, i64) -> !nd.tensor<?xf32>
  %all = scf.for %i = %zero to %count step %one iter_args(%some = %none) -> !nd.tensor<?xf32> : i64 {
    %size = arith.addi %i, %one : i64
    %more = nd.concat(%some, %x) along 0 sizes[%size] : (!nd.tensor<?xf32>, !nd.tensor<1xf32>, i64) -> !nd.tensor<?xf32>
    scf.yield %more : !nd.tensor<?xf32>
  }
  return %all : !nd.tensor<?xf32>
}
