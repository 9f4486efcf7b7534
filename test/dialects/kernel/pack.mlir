// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v3 --kernel-pack | FileCheck %s

!t = !nd.tensor<?xf32>
!right = memref<1x2xf32, strided<[2, 1]>>
#matmul = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                            affine_map<(m, n, k) -> (m, n)>],
           iterator_types = ["parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
             iterator_types = ["parallel", "parallel"]}

// The weights are padded to a panel of 8 columns at compile time.
// CHECK-LABEL: func @constant
// CHECK: %[[PANELS:.*]] = nd.constant(dense_resource<panels> : tensor<8xf32>)
// CHECK: kernel.view %[[PANELS]] {{.*}} -> memref<1x1x8xf32, strided<[8, 8, 1]>>
// CHECK: kernel.stage matmul attributes {panel_width = 8
func.func @constant(%x: !t, %y: !t) {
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

// Two stages copy the columns and clear the rest of the panel.
// CHECK-LABEL: func @argument
// CHECK: %[[PANELS:.*]] = rt.allocate
// CHECK-COUNT-2: kernel.stage elementwise
// CHECK: kernel.view %[[PANELS]]
// CHECK: kernel.stage matmul attributes {panel_width = 8
func.func @argument(%x: !t, %w: !nd.tensor<2xf32>, %y: !t) {
  kernel.launch {
    %left = kernel.view %x : !t -> memref<9x1xf32, strided<[1, 1]>>
    %right = kernel.view %w : !nd.tensor<2xf32> -> !right
    %out = kernel.view %y : !t -> memref<9x2xf32, strided<[2, 1]>>
    %zero = arith.constant 0.0 : f32
    kernel.stage matmul {
      %sums = memref.alloc() : memref<9x2xf32>
      linalg.fill ins(%zero : f32) outs(%sums : memref<9x2xf32>)
      linalg.generic #matmul
          ins(%left, %right : memref<9x1xf32, strided<[1, 1]>>, !right) outs(%sums : memref<9x2xf32>) {
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %more = math.fma %a, %b, %sum : f32
        linalg.yield %more : f32
      }
      linalg.generic #epilogue ins(%sums : memref<9x2xf32>) outs(%out : memref<9x2xf32, strided<[2, 1]>>) {
      ^bb0(%sum: f32, %old: f32):
        linalg.yield %sum : f32
      }
      memref.dealloc %sums : memref<9x2xf32>
    }
  }
  return
}

// Packing would take longer than multiplying.
// CHECK-LABEL: func @single_row
// CHECK-NOT: rt.allocate
// CHECK: kernel.stage reduction
// CHECK-NOT: kernel.stage
func.func @single_row(%x: !t, %w: !nd.tensor<2xf32>, %y: !t) {
  kernel.launch {
    %left = kernel.view %x : !t -> memref<1x1xf32, strided<[1, 1]>>
    %right = kernel.view %w : !nd.tensor<2xf32> -> !right
    %out = kernel.view %y : !t -> memref<1x2xf32, strided<[2, 1]>>
    %zero = arith.constant 0.0 : f32
    kernel.stage matmul {
      %sums = memref.alloc() : memref<1x2xf32>
      linalg.fill ins(%zero : f32) outs(%sums : memref<1x2xf32>)
      linalg.generic #matmul
          ins(%left, %right : memref<1x1xf32, strided<[1, 1]>>, !right) outs(%sums : memref<1x2xf32>) {
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %more = math.fma %a, %b, %sum : f32
        linalg.yield %more : f32
      }
      linalg.generic #epilogue ins(%sums : memref<1x2xf32>) outs(%out : memref<1x2xf32, strided<[2, 1]>>) {
      ^bb0(%sum: f32, %old: f32):
        linalg.yield %sum : f32
      }
      memref.dealloc %sums : memref<1x2xf32>
    }
  }
  return
}

// The loop would otherwise gather every second element.
// CHECK-LABEL: func @elementwise
// CHECK: %[[ARRANGED:.*]] = nd.constant(dense_resource<arranged> : tensor<2xf32>)
// CHECK: kernel.view %[[ARRANGED]] {{.*}} -> memref<2xf32, strided<[1]>>
func.func @elementwise(%y: !t) {
  %w = nd.constant(dense_resource<three> : tensor<3xf32>) : !nd.tensor<3xf32>
  kernel.launch {
    %in = kernel.view %w : !nd.tensor<3xf32> -> memref<2xf32, strided<[2]>>
    %out = kernel.view %y : !t -> memref<2xf32, strided<[1]>>
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                      iterator_types = ["parallel"]}
          ins(%in : memref<2xf32, strided<[2]>>) outs(%out : memref<2xf32, strided<[1]>>) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// CHECK-DAG: panels: "0x040000000000803F00000040{{0+}}"
// CHECK-DAG: arranged: "0x040000000000803F00004040"
{-# dialect_resources: { builtin: {
  weights: "0x040000000000803F00000040", three: "0x040000000000803F0000004000004040"
} } #-}
