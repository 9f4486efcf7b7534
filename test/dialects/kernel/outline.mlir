// RUN: quench-opt %s --kernel-outline | FileCheck %s

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
#all = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: func @equal_kernels_share_a_function
// CHECK: rt.launch @[[KERNEL:[a-z0-9]*]](%arg0, %arg1)
// CHECK: rt.launch @[[KERNEL]](%arg1, %arg0)
func.func @equal_kernels_share_a_function(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !square) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  kernel.launch {
    %in = kernel.view %y : !t -> !square
    %out = kernel.view %x : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !square) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-LABEL: func @the_host_computes_the_sizes
// CHECK: %[[SIZE:.*]] = arith.muli %arg1, %arg1
// CHECK: rt.launch @kernel1(%arg0, %{{.*}})
func.func @the_host_computes_the_sizes(%y: !nd.tensor<?xi64>, %n: i64) {
  kernel.launch {
    %size = arith.muli %n, %n : i64
    %iota = kernel.iota : !nd.tensor<?xi64>
    %in = kernel.view %iota sizes [%size] : !nd.tensor<?xi64> -> memref<?xi64, strided<[3]>>
    %out = kernel.view %y sizes [%size] : !nd.tensor<?xi64> -> memref<?xi64, strided<[1]>>
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                      iterator_types = ["parallel"]}
          ins(%in : memref<?xi64, strided<[3]>>) outs(%out : memref<?xi64, strided<[1]>>) {
      ^bb0(%next: i64, %old: i64):
        linalg.yield %next : i64
      }
    }
  }
  return
}

// CHECK: func private @kernel0(%{{.*}}: memref<f32>, %{{.*}}: memref<f32>) attributes {kernel.written = array<i32: 1>
// CHECK: func private @kernel1(%{{.*}}: memref<i64>, %{{.*}}: i64)
// CHECK: linalg.index 0
// CHECK: arith.muli {{.*}}, %c3
