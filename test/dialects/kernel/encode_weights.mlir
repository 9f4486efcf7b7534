// RUN: quench-opt %s --kernel-encode-weights | FileCheck %s

!t = !nd.tensor<?xf32>
!left = memref<9x2xf32, strided<[2, 1]>>
!right = memref<1x2x2xf32, strided<[4, 2, 1]>>
!out = memref<9x2xf32, strided<[2, 1]>>
#matmul = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                            affine_map<(m, n, k) -> (n floordiv 2, k, n mod 2)>,
                            affine_map<(m, n, k) -> (m, n)>],
           iterator_types = ["parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
             iterator_types = ["parallel", "parallel"]}

// The rows 1 2 and 3 4 become the pairs 1 3 and 2 4.
// CHECK: kernel.view {{.*}} -> memref<1x1x2x2xi16, strided<[4, 4, 2, 1]>>
// CHECK: narrow: "0x02000000803F404000408040"
func.func @pairs(%x: !t, %y: !t) {
  %w = nd.constant(dense_resource<weights> : tensor<4xf32>) : !nd.tensor<4xf32>
  kernel.launch {
    %left = kernel.view %x : !t -> !left
    %right = kernel.view %w : !nd.tensor<4xf32> -> !right
    %out = kernel.view %y : !t -> !out
    %zero = arith.constant 0.0 : f32
    kernel.stage matmul attributes {encoding = #kernel.encoding<bf16>, panel_width = 2} {
      %sums = memref.alloc() : memref<9x2xf32>
      linalg.fill ins(%zero : f32) outs(%sums : memref<9x2xf32>)
      linalg.generic #matmul ins(%left, %right : !left, !right) outs(%sums : memref<9x2xf32>) {
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %more = math.fma %a, %b, %sum : f32
        linalg.yield %more : f32
      }
      linalg.generic #epilogue ins(%sums : memref<9x2xf32>) outs(%out : !out) {
      ^bb0(%sum: f32, %old: f32):
        linalg.yield %sum : f32
      }
      memref.dealloc %sums : memref<9x2xf32>
    }
  }
  return
}

{-# dialect_resources: { builtin: {
  weights: "0x040000000000803F000000400000404000008040"
} } #-}
