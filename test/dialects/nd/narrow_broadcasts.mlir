// RUN: quench-opt %s --nd-narrow-broadcasts --canonicalize | FileCheck %s

!column = !nd.tensor<5xi64>
!wide = !nd.tensor<5x16xi64>
#rows = affine_map<(i, j) -> (i)>

// CHECK-LABEL: func @each_element_once
// CHECK: nd.map neg({{.*}} -> !nd.tensor<5x1xi64>
// CHECK: nd.reduce max {{.*}} (!nd.tensor<5x1xi64>)
// CHECK: nd.reduce sum {{.*}} (!nd.tensor<5x16xi64>)
func.func @each_element_once(%x: !column) -> (!column, !column) {
  %wide = nd.view %x by #rows : (!column) -> !wide
  %y = nd.map neg(%wide) : (!wide) -> !wide
  %most = nd.reduce max %y : (!wide) -> !column
  %total = nd.reduce sum %y : (!wide) -> !column
  return %most, %total : !column, !column
}

// CHECK-LABEL: func @a_result_has_memory_for_all
// CHECK: nd.map neg({{.*}} -> !nd.tensor<5x16xi64>
func.func @a_result_has_memory_for_all(%x: !column) -> !wide {
  %wide = nd.view %x by #rows : (!column) -> !wide
  %y = nd.map neg(%wide) : (!wide) -> !wide
  return %y : !wide
}
