// RUN: quench-opt %s --nd-broadcast-factors --canonicalize | FileCheck %s

!queries = !nd.tensor<2x?x8xf32>
!keys = !nd.tensor<2x8x5xf32>
!scores = !nd.tensor<2x?x5xf32>
!peaks = !nd.tensor<2x?xf32>
#maybe = affine_map<(b, i, j)[step] -> (b, i * step, j)>

// CHECK-LABEL: func @before_a_softmax
// CHECK-SAME: %[[Q:.*]]: !nd.tensor<2x?x8xf32>, %{{.*}}: !nd.tensor<2x8x5xf32>
// CHECK: %[[ROWS:.*]] = nd.view %[[Q]]
// CHECK: %[[SCORES:.*]] = nd.contract %[[ROWS]]
// CHECK: %[[NEGATED:.*]] = nd.map neg(%[[SCORES]])
// CHECK: nd.reduce max %[[NEGATED]]
func.func @before_a_softmax(%q: !queries, %k: !keys, %own: i64, %rows: i64, %step: i64) -> !peaks {
  %s = nd.contract %q, %k batch 1 sizes[%own] : (!queries, !keys, i64) -> !scores
  %t = nd.map neg(%s) sizes[%own] : (!scores, i64) -> !scores
  %wide = nd.view %t by #maybe[%step] sizes[%rows] : (!scores, i64, i64) -> !scores
  %peaks = nd.reduce max %wide sizes[%rows] : (!scores, i64) -> !peaks
  return %peaks : !peaks
}

// CHECK-LABEL: func @anywhere_else
// CHECK: %[[SCORES:.*]] = nd.contract
// CHECK: nd.view %[[SCORES]]
func.func @anywhere_else(%q: !queries, %k: !keys, %own: i64, %rows: i64, %step: i64) -> !peaks {
  %s = nd.contract %q, %k batch 1 sizes[%own] : (!queries, !keys, i64) -> !scores
  %wide = nd.view %s by #maybe[%step] sizes[%rows] : (!scores, i64, i64) -> !scores
  %sums = nd.reduce sum %wide sizes[%rows] : (!scores, i64) -> !peaks
  return %sums : !peaks
}
