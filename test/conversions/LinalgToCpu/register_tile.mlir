// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v3 --linalg-to-cpu \
// RUN:   | FileCheck %s --check-prefix=AVX2
// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v4 --linalg-to-cpu \
// RUN:   | FileCheck %s --check-prefix=AVX512

// The tile is 6 rows of 2 or of 4 vectors, by the target's registers. The loop takes four steps at
// once, and carries two offsets to read and one to prefetch too.

// AVX2: %{{.*}}:15 = scf.for
// AVX2-COUNT-48: vector.fma {{.*}} : vector<8xf32>
// AVX2-NOT: vector.fma
// AVX2: scf.yield

// AVX512: %{{.*}}:27 = scf.for
// AVX512-COUNT-96: vector.fma {{.*}} : vector<16xf32>
// AVX512-NOT: vector.fma
// AVX512: scf.yield

!left = memref<1x60x32xf32, strided<[0, 32, 1]>>
!right = memref<1x2x32x64xf32, strided<[4096, 2048, 64, 1]>>
!out = memref<1x60x128xf32, strided<[0, 128, 1]>>
!sums = memref<1x60x128xf32>
#matmul = {indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>,
                            affine_map<(b, m, n, k) -> (b, n floordiv 64, k, n mod 64)>,
                            affine_map<(b, m, n, k) -> (b, m, n)>],
           iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(b, m, n) -> (b, m, n)>, affine_map<(b, m, n) -> (b, m, n)>],
             iterator_types = ["parallel", "parallel", "parallel"]}

func.func @matmul(%x: memref<f32>, %w: memref<f32>, %y: memref<f32>) attributes {rt.kernel} {
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [1, 60, 32], strides: [0, 32, 1]
      : memref<f32> to !left
  %right = memref.reinterpret_cast %w to offset: [0], sizes: [1, 2, 32, 64], strides: [4096, 2048, 64, 1]
      : memref<f32> to !right
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [1, 60, 128], strides: [0, 128, 1]
      : memref<f32> to !out
  %zero = arith.constant 0.0 : f32
  kernel.stage matmul attributes {panel_width = 64} {
    %sums = memref.alloc() : !sums
    linalg.fill ins(%zero : f32) outs(%sums : !sums)
    linalg.generic #matmul
        ins(%left, %right : !left, !right) outs(%sums : !sums) {
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %more = math.fma %a, %b, %sum : f32
      linalg.yield %more : f32
    }
    linalg.generic #epilogue ins(%sums : !sums) outs(%out : !out) {
    ^bb0(%sum: f32, %old: f32):
      linalg.yield %sum : f32
    }
    memref.dealloc %sums : !sums
  }
  return
}
