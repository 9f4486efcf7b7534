// RUN: quench-opt %s --kernel-set-target=cpu=cascadelake --linalg-to-cpu \
// RUN:   | FileCheck %s --check-prefix=VNNI
// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v3 --linalg-to-cpu \
// RUN:   | FileCheck %s --check-prefix=PAIRS
// RUN: quench-opt %s --kernel-set-target=cpu=aarch64 --linalg-to-cpu \
// RUN:   | FileCheck %s --check-prefix=PORTABLE

// A step adds four products to each sum, in as few instructions as the target allows.

// VNNI: "llvm.x86.avx512.vpdpbusd.512"
// PAIRS: "llvm.x86.avx2.pmadd.wd"
// PORTABLE-NOT: llvm.call_intrinsic
// PORTABLE: arith.muli {{.*}} : vector<8xi16>

!left = memref<1x9x8x4xi8, strided<[0, 32, 4, 1]>>
!right = memref<1x2x8x64x4xi8, strided<[4096, 2048, 256, 4, 1]>>
!out = memref<1x9x70xi32, strided<[0, 70, 1]>>
!sums = memref<1x9x70xi32>
#matmul = {indexing_maps = [affine_map<(b, m, n, k, s) -> (b, m, k, s)>,
                            affine_map<(b, m, n, k, s) -> (b, n floordiv 64, k, n mod 64, s)>,
                            affine_map<(b, m, n, k, s) -> (b, m, n)>],
           iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(b, m, n) -> (b, m, n)>, affine_map<(b, m, n) -> (b, m, n)>],
             iterator_types = ["parallel", "parallel", "parallel"]}

func.func @matmul(%x: memref<i8>, %w: memref<i8>, %y: memref<i32>) attributes {rt.kernel} {
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [1, 9, 8, 4], strides: [0, 32, 4, 1]
      : memref<i8> to !left
  %right = memref.reinterpret_cast %w to offset: [0], sizes: [1, 2, 8, 64, 4], strides: [4096, 2048, 256, 4, 1]
      : memref<i8> to !right
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [1, 9, 70], strides: [0, 70, 1]
      : memref<i32> to !out
  %zero = arith.constant 0 : i32
  kernel.stage matmul attributes {panel_width = 64} {
    %sums = memref.alloc() : !sums
    linalg.fill ins(%zero : i32) outs(%sums : !sums)
    linalg.generic #matmul
        ins(%left, %right : !left, !right) outs(%sums : !sums) {
    ^bb0(%a: i8, %b: i8, %sum: i32):
      %wide_a = arith.extui %a : i8 to i32
      %wide_b = arith.extsi %b : i8 to i32
      %term = arith.muli %wide_a, %wide_b : i32
      %more = arith.addi %term, %sum : i32
      linalg.yield %more : i32
    }
    linalg.generic #epilogue ins(%sums : !sums) outs(%out : !out) {
    ^bb0(%sum: i32, %old: i32):
      linalg.yield %sum : i32
    }
    memref.dealloc %sums : !sums
  }
  return
}
