// RUN: quench-opt %s --nd-to-linalg --linalg-to-gpu --canonicalize | FileCheck %s

// Known sizes rule out the form for few rows. A tile's slabs are copied while earlier ones are
// multiplied. A sum along rows joins its threads by shuffles.

// CHECK-NOT: matmul_rows
// CHECK: gpu.func @kernel0_matmul_128x128(
// CHECK: nvvm.cp.async.shared.global {{.*}}, 16, cache = cg
// CHECK: scf.for
// CHECK: nvvm.cp.async.wait.group 1
// CHECK-NEXT: gpu.barrier
// CHECK: nvvm.cp.async.commit.group
// CHECK-COUNT-1024: llvm.intr.fmuladd
// CHECK-NOT: matmul_rows
// CHECK: gpu.func @kernel1_reduce(
// CHECK-COUNT-5: gpu.shuffle xor
module attributes {rt.on_gpu} {
  func.func @f(%x: !nd.tensor<2048x64xf32>, %y: !nd.tensor<64x2048xf32>) -> !nd.tensor<2048xf32> {
    %z = nd.contract %x, %y batch 0
        : (!nd.tensor<2048x64xf32>, !nd.tensor<64x2048xf32>) -> !nd.tensor<2048x2048xf32>
    %s = nd.reduce sum %z : (!nd.tensor<2048x2048xf32>) -> !nd.tensor<2048xf32>
    return %s : !nd.tensor<2048xf32>
  }
}
