// RUN: quench-opt %s --kernel-fuse-stages | FileCheck %s

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// CHECK-LABEL: func @each_row_needs_only_its_own_sum
// CHECK: kernel.launch
// CHECK-NOT: kernel.launch
// CHECK: kernel.stage reduction attributes {row_loops = 1
// CHECK-NOT: kernel.launch
// CHECK: kernel.stage elementwise attributes {row_loops = 1
func.func @each_row_needs_only_its_own_sum(%x: !t, %n: i64) {
  %sums = rt.allocate [%n] strides [%n] : !t
  %y = rt.allocate [%n] strides [%n] : !t
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %sums : !t -> !column
    %zero = arith.constant 0.0 : f32
    kernel.stage reduction {
      linalg.fill ins(%zero : f32) outs(%out : !column)
      linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
          ins(%in : !square) outs(%out : !column) {
      ^bb0(%next: f32, %sum: f32):
        %more = arith.addf %sum, %next : f32
        linalg.yield %more : f32
      }
    }
  }
  kernel.launch {
    %in = kernel.view %sums : !t -> !column
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-LABEL: func @the_rows_move_to_the_front
// CHECK: kernel.stage reduction attributes {row_loops = 1
// CHECK: kernel.view {{.*}} -> memref<16x16xf32, strided<[1, 16]>>
// CHECK-NEXT: kernel.stage elementwise attributes {row_loops = 1
func.func @the_rows_move_to_the_front(%x: !t, %n: i64) {
  %sums = rt.allocate [%n] strides [%n] : !t
  %y = rt.allocate [%n] strides [%n] : !t
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %sums : !t -> !column
    %zero = arith.constant 0.0 : f32
    kernel.stage reduction {
      linalg.fill ins(%zero : f32) outs(%out : !column)
      linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
          ins(%in : !square) outs(%out : !column) {
      ^bb0(%next: f32, %sum: f32):
        %more = arith.addf %sum, %next : f32
        linalg.yield %more : f32
      }
    }
  }
  kernel.launch {
    %in = kernel.view %sums : !t -> !column
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-LABEL: func @a_row_would_overwrite_the_input_of_others
// CHECK-COUNT-2: kernel.launch
func.func @a_row_would_overwrite_the_input_of_others(%x: !t, %n: i64) {
  %sums = rt.allocate [%n] strides [%n] : !t
  %y = rt.allocate [%n] strides [%n] : !t
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %sums : !t -> !column
    %zero = arith.constant 0.0 : f32
    kernel.stage reduction {
      linalg.fill ins(%zero : f32) outs(%out : !column)
      linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
          ins(%in : !square) outs(%out : !column) {
      ^bb0(%next: f32, %sum: f32):
        %more = arith.addf %sum, %next : f32
        linalg.yield %more : f32
      }
    }
  }
  kernel.launch {
    %in = kernel.view %sums : !t -> !column
    %out = kernel.view %x : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-LABEL: func @not_across_a_load
// CHECK-COUNT-2: kernel.launch
func.func @not_across_a_load(%x: !t, %n: i64) {
  %sums = rt.allocate [%n] strides [%n] : !t
  %y = rt.allocate [%n] strides [%n] : !t
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %sums : !t -> !column
    %zero = arith.constant 0.0 : f32
    kernel.stage reduction {
      linalg.fill ins(%zero : f32) outs(%out : !column)
      linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
          ins(%in : !square) outs(%out : !column) {
      ^bb0(%next: f32, %sum: f32):
        %more = arith.addf %sum, %next : f32
        linalg.yield %more : f32
      }
    }
  }
  %first = rt.load %sums + %n : !t -> f32
  kernel.launch {
    %in = kernel.view %sums : !t -> !column
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-LABEL: func @parts_of_one_tensor
// CHECK: kernel.launch
// CHECK-NOT: kernel.launch
func.func @parts_of_one_tensor(%x: !t, %n: i64) {
  %sums = rt.allocate [%n] strides [%n] : !t
  %y = rt.allocate [%n] strides [%n] : !t
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise attributes {part_of = distinct[0]<>} {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> memref<16x16xf32, strided<[16, 1], offset: 256>>
    kernel.stage elementwise attributes {part_of = distinct[0]<>} {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : memref<16x16xf32, strided<[16, 1], offset: 256>>) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

!large = memref<512x512xf32, strided<[512, 1]>>
!long = memref<512xf32, strided<[1]>>

// CHECK-LABEL: func @large_rows_are_interleaved
// CHECK-COUNT-2: kernel.launch
func.func @large_rows_are_interleaved(%x: !t, %n: i64) {
  %sums = rt.allocate [%n] strides [%n] : !t
  %y = rt.allocate [%n] strides [%n] : !t
  kernel.launch {
    %in = kernel.view %x : !t -> !large
    %out = kernel.view %sums : !t -> !long
    %zero = arith.constant 0.0 : f32
    kernel.stage reduction {
      linalg.fill ins(%zero : f32) outs(%out : !long)
      linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
          ins(%in : !large) outs(%out : !long) {
      ^bb0(%next: f32, %sum: f32):
        %more = arith.addf %sum, %next : f32
        linalg.yield %more : f32
      }
    }
  }
  kernel.launch {
    %in = kernel.view %sums : !t -> !long
    %out = kernel.view %y : !t -> !large
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !long) outs(%out : !large) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}
