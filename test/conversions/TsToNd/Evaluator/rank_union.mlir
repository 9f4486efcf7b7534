// RUN: quench-opt %s --ts-to-nd="inputs=f32[N]" --canonicalize --cse | FileCheck %s

// A rank that depends on a size makes a union, and its use is compiled for each member.

// CHECK-LABEL: func @method.forward
// CHECK: %[[UNION:.*]] = {{scf.if|arith.select}}{{.*}}!rt.any
// CHECK: rt.is %[[UNION]]
// CHECK-DAG: nd.map neg{{.*}} -> !nd.tensor<f32>
// CHECK-DAG: nd.map neg{{.*}} -> !nd.tensor<?xf32>
func.func @forward(%x: !ts.tensor) -> !ts.tensor {
  %squeezed = ts.call "aten::squeeze"(%x) : (!ts.tensor) -> !ts.tensor
  %negated = ts.call "aten::neg"(%squeezed) : (!ts.tensor) -> !ts.tensor
  ts.yield %negated : !ts.tensor
}
