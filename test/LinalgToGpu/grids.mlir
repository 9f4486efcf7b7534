// RUN: quench-opt %s --nd-to-linalg --linalg-to-gpu --canonicalize | FileCheck %s

// Known sizes leave one form of a product, and tell the host how many blocks it has. A sum along
// rows joins its threads by shuffles, and needs no second grid while the rows are short.

// CHECK: func.func private @kernel0_product_128.blocks
// CHECK-NEXT: arith.constant 256
// CHECK: gpu.module
// CHECK-NOT: product_rows
// CHECK: gpu.func @kernel0_product_128({{.*}})
// CHECK-COUNT-512: llvm.intr.fmuladd
// CHECK: gpu.barrier
// CHECK: gpu.func @kernel1_reduce
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK-NOT: gpu.func
module attributes {rt.on_gpu} {
  func.func @f(%x: !nd.tensor<2048x64xf32>, %y: !nd.tensor<64x2048xf32>) -> !nd.tensor<2048xf32> {
    %z = nd.contract %x, %y batch 0
        : (!nd.tensor<2048x64xf32>, !nd.tensor<64x2048xf32>) -> !nd.tensor<2048x2048xf32>
    %s = nd.reduce sum %z : (!nd.tensor<2048x2048xf32>) -> !nd.tensor<2048xf32>
    return %s : !nd.tensor<2048xf32>
  }
}
