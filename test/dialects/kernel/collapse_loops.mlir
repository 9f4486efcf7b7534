// RUN: quench-opt %s --kernel-collapse-loops | FileCheck %s

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
#all = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: func @dense_loops_merge
// CHECK-COUNT-2: kernel.view {{.*}} -> memref<256xf32, strided<[1]>>
func.func @dense_loops_merge(%x: !t, %y: !t) {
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
  return
}

// CHECK-LABEL: func @rows_stay_apart
// CHECK-COUNT-2: kernel.view {{.*}} -> memref<16x16xf32, strided<[16, 1]>>
func.func @rows_stay_apart(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise attributes {row_loops = 1} {
      linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !square) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-LABEL: func @a_map_goes_into_the_strides
// CHECK: kernel.view {{.*}} -> memref<16x16xf32, strided<[2, 1], offset: 3>>
func.func @a_map_goes_into_the_strides(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> memref<49xf32, strided<[1]>>
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i, j) -> (2 * i + j + 3)>, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : memref<49xf32, strided<[1]>>) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}
