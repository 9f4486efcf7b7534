// RUN: quench-opt %s --ts-to-nd="inputs=f32[B,3],i64[3]" --canonicalize --cse | FileCheck %s

// The source is cast and broadcast, then written through the target.

// CHECK-LABEL: func @method.forward
// CHECK: %[[TARGET:.*]] = rt.unbox {{.*}} : !nd.tensor<?x3xf32>
// CHECK: %[[CAST:.*]] = nd.map cast
// CHECK: %[[ROWS:.*]] = nd.view %[[CAST]]
// CHECK: %[[CHECKED:.*]] = nd.map like(%[[TARGET]], %{{.*}}, %[[ROWS]]) {{.*}} {nd.apart}
// CHECK: nd.copy %[[TARGET]] = %[[CHECKED]]
func.func @forward(%x: !ts.tensor, %row: !ts.tensor) -> !ts.tensor {
  %false = ts.constant(false) : i1
  %same = ts.call "aten::copy_"(%x, %row, %false) : (!ts.tensor, !ts.tensor, i1) -> !ts.tensor
  ts.yield %same : !ts.tensor
}
