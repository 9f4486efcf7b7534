// RUN: quench-opt %s --split-input-file --kernel-set-target=target=cuda --linalg-to-gpu --canonicalize \
// RUN:   | FileCheck %s

// Known sizes rule out the form for few rows. A tile's slabs are copied while earlier ones are
// multiplied.

// CHECK-NOT: matmul_rows
// CHECK: #kernel.grid<name = "layer_matmul_128x128", blocks = @layer_matmul_128x128.blocks
// CHECK: gpu.func @layer_matmul_128x128(
// CHECK: nvvm.cp.async.shared.global {{.*}}, 16, cache = cg
// CHECK: scf.for
// CHECK: nvvm.cp.async.wait.group 1
// CHECK-NEXT: gpu.barrier
// CHECK: nvvm.cp.async.commit.group
// CHECK-COUNT-1024: llvm.intr.fmuladd
// CHECK-NOT: matmul_rows
!left = memref<1x2048x64xf32, strided<[0, 64, 1]>>
!right = memref<1x64x64x32xf32, strided<[131072, 2048, 32, 1]>>
!out = memref<1x2048x2048xf32, strided<[0, 2048, 1]>>
!sums = memref<1x2048x2048xf32>
#matmul = {indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>,
                            affine_map<(b, m, n, k) -> (b, n floordiv 32, k, n mod 32)>,
                            affine_map<(b, m, n, k) -> (b, m, n)>],
           iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(b, m, n) -> (b, m, n)>, affine_map<(b, m, n) -> (b, m, n)>],
             iterator_types = ["parallel", "parallel", "parallel"]}

func.func private @layer(%x: memref<f32>, %w: memref<f32>, %y: memref<f32>) attributes {rt.kernel} {
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [1, 2048, 64], strides: [0, 64, 1]
      : memref<f32> to !left
  %right = memref.reinterpret_cast %w to offset: [0], sizes: [1, 64, 64, 32], strides: [131072, 2048, 32, 1]
      : memref<f32> to !right
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [1, 2048, 2048], strides: [0, 2048, 1]
      : memref<f32> to !out
  %zero = arith.constant 0.0 : f32
  kernel.stage matmul attributes {panel_width = 32} {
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

// -----

// A team of threads takes a row through both stages, and joins its sum by shuffles.

// CHECK: gpu.func @normalise_rows(
// CHECK: gpu.shuffle xor
// CHECK: gpu.barrier
// CHECK: arith.divf
// CHECK: gpu.return
!in = memref<512x64xf32, strided<[64, 1]>>
!sums = memref<512xf32, strided<[1]>>
!spread = memref<512x64xf32, strided<[1, 0]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func private @normalise(%x: memref<f32>, %y: memref<f32>, %z: memref<f32>) attributes {rt.kernel} {
  %in = memref.reinterpret_cast %x to offset: [0], sizes: [512, 64], strides: [64, 1]
      : memref<f32> to !in
  %sums = memref.reinterpret_cast %y to offset: [0], sizes: [512], strides: [1]
      : memref<f32> to !sums
  %spread = memref.reinterpret_cast %y to offset: [0], sizes: [512, 64], strides: [1, 0]
      : memref<f32> to !spread
  %out = memref.reinterpret_cast %z to offset: [0], sizes: [512, 64], strides: [64, 1]
      : memref<f32> to !in
  %zero = arith.constant 0.0 : f32
  kernel.stage reduction attributes {row_loops = 1} {
    linalg.fill ins(%zero : f32) outs(%sums : !sums)
    linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
        ins(%in : !in) outs(%sums : !sums) {
    ^bb0(%next: f32, %sum: f32):
      %more = arith.addf %sum, %next : f32
      linalg.yield %more : f32
    }
  }
  kernel.stage elementwise attributes {row_loops = 1} {
    linalg.generic {indexing_maps = [#all, #all, #all], iterator_types = ["parallel", "parallel"]}
        ins(%in, %spread : !in, !spread) outs(%out : !in) {
    ^bb0(%next: f32, %sum: f32, %old: f32):
      %share = arith.divf %next, %sum : f32
      linalg.yield %share : f32
    }
  }
  return
}
