// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v3 --linalg-to-cpu --canonicalize \
// RUN:   | FileCheck %s --strict-whitespace

// Both stages run on a block of 128 rows before the next block starts.

// CHECK: {{^    scf.for .*}} step %c128
// CHECK-NOT: {{^    scf.for}}
// CHECK: vector.reduction <add>
// CHECK-NOT: {{^    scf.for}}
// CHECK: arith.divf {{.*}} : vector<8xf32>
!in = memref<512x64xf32, strided<[64, 1]>>
!sums = memref<512xf32, strided<[1]>>
!spread = memref<512x64xf32, strided<[1, 0]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @normalise(%x: memref<f32>, %y: memref<f32>, %z: memref<f32>) attributes {rt.kernel} {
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
