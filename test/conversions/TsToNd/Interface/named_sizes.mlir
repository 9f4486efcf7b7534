// RUN: quench-opt %s --ts-to-nd="inputs=f32[B,9],i64[B]" --canonicalize --cse | FileCheck %s

// A size that is read from a tensor built from B is B: the sum needs no check or broadcast.

// CHECK-LABEL: func @method.forward
// CHECK: %[[B:.*]] = nd.size %{{.*}}[0] : !nd.tensor<?x9xf32>
// CHECK-NOT: rt.raise
// CHECK: %[[FULL:.*]] = nd.fill %{{.*}} sizes[%[[B]]]
// CHECK-NOT: {{rt.raise|arith.select}}
// CHECK: nd.iota sizes[%[[B]]]
// CHECK-NOT: {{rt.raise|arith.select}}
// CHECK: %[[SUM:.*]] = nd.map add(%{{.*}}, %[[FULL]]) sizes[%[[B]]]
// CHECK-NEXT: nd.map add(%[[SUM]], %{{.*}}) sizes[%[[B]]]
func.func @forward(%x: !ts.tensor, %lengths: !ts.tensor) -> !ts.tensor {
  %none = ts.constant(unit) : none
  %zero = ts.constant(0 : i64) : i64
  %one = ts.constant(1 : i64) : i64
  %batch = ts.call "aten::size.int"(%x, %zero) : (!ts.tensor, i64) -> i64
  %sizes = ts.build(%batch) : (i64) -> !ts.list<i64>
  %full = ts.call "aten::full"(%sizes, %one, %none, %none, %none, %none)
      : (!ts.list<i64>, i64, none, none, none, none) -> !ts.tensor
  %again = ts.call "aten::size.int"(%full, %zero) : (!ts.tensor, i64) -> i64
  %range = ts.call "aten::arange"(%again, %none, %none, %none, %none)
      : (i64, none, none, none, none) -> !ts.tensor
  %sum = ts.call "aten::add.Tensor"(%range, %full, %one) : (!ts.tensor, !ts.tensor, i64) -> !ts.tensor
  %all = ts.call "aten::add.Tensor"(%sum, %lengths, %one) : (!ts.tensor, !ts.tensor, i64) -> !ts.tensor
  ts.yield %all : !ts.tensor
}
