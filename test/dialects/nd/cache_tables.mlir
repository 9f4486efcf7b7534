// RUN: quench-opt %s --nd-cache-invariants | FileCheck %s

!t = !nd.tensor<?xf32>

// CHECK-LABEL: func @from_a_size
// CHECK: %[[KEY:.*]] = rt.box %arg0
// CHECK: %[[LIST:.*]] = rt.call "table"(%{{.*}}, %[[KEY]])
// CHECK: scf.if
// CHECK: nd.map sin
// CHECK: rt.call "append"(%[[LIST]]
func.func @from_a_size(%n: i64) -> !t {
  %steps = nd.iota sizes[%n] : (i64) -> !nd.tensor<?xi64>
  %angles = nd.map cast(%steps) sizes[%n] : (!nd.tensor<?xi64>, i64) -> !t
  %table = nd.map sin(%angles) sizes[%n] {nd.table} : (!t, i64) -> !t
  %y = nd.map neg(%table) sizes[%n] : (!t, i64) -> !t
  return %y : !t
}

// CHECK-LABEL: func @from_an_argument
// CHECK-NOT: rt.call
func.func @from_an_argument(%x: !t, %n: i64) -> !t {
  %table = nd.map sin(%x) sizes[%n] {nd.table} : (!t, i64) -> !t
  %y = nd.map neg(%table) sizes[%n] : (!t, i64) -> !t
  return %y : !t
}
