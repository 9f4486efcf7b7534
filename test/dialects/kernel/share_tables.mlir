// DEFINE: %{share} = quench-opt --kernel-set-target=cpu=x86-64-v3 --kernel-pack \
// DEFINE:   --kernel-share-tables=min-bytes=0 --canonicalize
// RUN: %{share} %s | FileCheck %s --check-prefix=SAME --implicit-check-not='dense_resource<table>'
// RUN: sed '/^  table:/s/40"/41"/' %s | %{share} | FileCheck %s --check-prefix=OTHER

!t = !nd.tensor<?xf32>
!right = memref<1x2xf32, strided<[2, 1]>>
#matmul = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                            affine_map<(m, n, k) -> (m, n)>],
           iterator_types = ["parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
             iterator_types = ["parallel", "parallel"]}

// SAME-COUNT-2: nd.constant(dense_resource<panels>
// OTHER: nd.constant(dense_resource<table>
func.func @project(%x: !t, %y: !t) {
  %w = nd.constant(dense_resource<weights> : tensor<2xf32>) : !nd.tensor<2xf32>
  kernel.launch {
    %left = kernel.view %x : !t -> memref<5x1xf32, strided<[1, 1]>>
    %right = kernel.view %w : !nd.tensor<2xf32> -> !right
    %out = kernel.view %y : !t -> memref<5x2xf32, strided<[2, 1]>>
    %zero = arith.constant 0.0 : f32
    kernel.stage matmul {
      %sums = memref.alloc() : memref<5x2xf32>
      linalg.fill ins(%zero : f32) outs(%sums : memref<5x2xf32>)
      linalg.generic #matmul
          ins(%left, %right : memref<5x1xf32, strided<[1, 1]>>, !right) outs(%sums : memref<5x2xf32>) {
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %more = math.fma %a, %b, %sum : f32
        linalg.yield %more : f32
      }
      linalg.generic #epilogue ins(%sums : memref<5x2xf32>) outs(%out : memref<5x2xf32, strided<[2, 1]>>) {
      ^bb0(%sum: f32, %old: f32):
        linalg.yield %sum : f32
      }
      memref.dealloc %sums : memref<5x2xf32>
    }
  }
  return
}

func.func @embed(%tokens: !nd.tensor<?xi64>, %y: !t) {
  %table = nd.constant(dense_resource<table> : tensor<2xf32>) : !nd.tensor<2xf32>
  kernel.launch {
    %all = kernel.view %table : !nd.tensor<2xf32> -> memref<2xf32, strided<[1]>>
    %in = kernel.view %tokens : !nd.tensor<?xi64> -> memref<5xi64, strided<[1]>>
    %out = kernel.view %y : !t -> memref<5xf32, strided<[1]>>
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                      iterator_types = ["parallel"]}
          ins(%in : memref<5xi64, strided<[1]>>) outs(%out : memref<5xf32, strided<[1]>>) {
      ^bb0(%token: i64, %old: f32):
        %index = arith.index_cast %token : i64 to index
        %row = memref.load %all[%index] : memref<2xf32, strided<[1]>>
        linalg.yield %row : f32
      }
    }
  }
  return
}

{-# dialect_resources: { builtin: {
  weights: "0x040000000000803F00000040",
  table: "0x040000000000803F00000040"
} } #-}
