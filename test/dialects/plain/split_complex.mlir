// RUN: quench-opt %s --plain-split-complex --canonicalize | FileCheck %s --implicit-check-not=complex

// The parts stay the tensor's own memory.
// CHECK-LABEL: func @write_to_the_parts
// CHECK: %[[Z:.*]] = nd.empty : () -> !nd.tensor<5x2xf32>
// CHECK: %[[PARTS:.*]] = nd.cast %[[Z]]
// CHECK: nd.copy %[[PARTS]] =
// CHECK: nd.view %[[Z]] by {{.*}} -> !nd.tensor<5xf32>
func.func @write_to_the_parts(%x: !nd.tensor<5x2xf32>) -> !nd.tensor<5xf32> {
  %z = nd.empty : () -> !nd.tensor<5xcomplex<f32>>
  %parts = nd.reinterpret %z : (!nd.tensor<5xcomplex<f32>>) -> !nd.tensor<5x2xf32>
  nd.copy %parts = %x : !nd.tensor<5x2xf32>, !nd.tensor<5x2xf32>
  %y = nd.map imag(%z) : (!nd.tensor<5xcomplex<f32>>) -> !nd.tensor<5xf32>
  return %y : !nd.tensor<5xf32>
}
