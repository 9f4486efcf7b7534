// RUN: quench-opt %s --nd-to-linalg --kernel-collapse-loops --kernel-split-reductions | FileCheck %s

// CHECK-LABEL: func @long
// CHECK: ins(%{{.*}} : memref<64x1x15625xf32
// CHECK: ins(%{{.*}} : memref<1x1x3xf32
// CHECK: ins(%{{.*}} : memref<1x65xf32
func.func @long(%x: !nd.tensor<1000003xf32>) -> !nd.tensor<f32> {
  %y = nd.reduce sum %x : (!nd.tensor<1000003xf32>) -> !nd.tensor<f32>
  return %y : !nd.tensor<f32>
}

// The threads can share the rows.
// CHECK-LABEL: func @many
// CHECK: kernel.launch
// CHECK-NOT: kernel.launch
func.func @many(%x: !nd.tensor<9x1000000xf32>) -> !nd.tensor<9xf32> {
  %y = nd.reduce sum %x : (!nd.tensor<9x1000000xf32>) -> !nd.tensor<9xf32>
  return %y : !nd.tensor<9xf32>
}
