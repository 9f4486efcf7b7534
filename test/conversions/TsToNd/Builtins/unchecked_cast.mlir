// RUN: quench-opt %s --ts-to-nd="inputs=Optional[f32[B,3]]" --canonicalize --cse | FileCheck %s

// A cast narrows a union to its member, with no test at run time.

// CHECK-LABEL: func @method.forward
// CHECK-SAME: (%[[ARG:.*]]: !rt.any)
// CHECK-NOT: rt.is
// CHECK: rt.unbox %[[ARG]] : !nd.tensor<?x3xf32>
func.func @forward(%x: !ts.union<!ts.tensor, none>) -> !ts.tensor {
  %tensor = ts.cast %x : !ts.union<!ts.tensor, none> to !ts.tensor
  ts.yield %tensor : !ts.tensor
}
