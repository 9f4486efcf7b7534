// RUN: quench-opt %s --split-input-file --verify-diagnostics

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> !square
    // expected-error @below {{needs a fill and a generic}}
    kernel.stage reduction {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> !square
    // expected-error @below {{cannot have an output}}
    kernel.stage scatter {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> !square
    // expected-error @below {{cannot read an output}}
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %old : f32
      }
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        // expected-error @below {{use kernel.iota}}
        %i = linalg.index 0 : index
        linalg.yield %next : f32
      }
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !column
    %out = kernel.view %y : !t -> !square
    // expected-error @below {{has too few loops}}
    kernel.stage elementwise attributes {row_loops = 3} {
      linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !column) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
!column = memref<16xf32, strided<[1]>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %y : !t -> !column
    %zero = arith.constant 0.0 : f32
    kernel.stage reduction {
      linalg.fill ins(%zero : f32) outs(%out : !column)
      // expected-error @below {{must yield the sum so far}}
      linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
          ins(%in : !square) outs(%out : !column) {
      ^bb0(%next: f32, %sum: f32):
        %more = arith.subf %sum, %next : f32
        linalg.yield %more : f32
      }
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!m = memref<2x2xf32, strided<[2, 1]>>
#matmul = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                            affine_map<(m, n, k) -> (m, n)>],
           iterator_types = ["parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
             iterator_types = ["parallel", "parallel"]}
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %left = kernel.view %x : !t -> !m
    %right = kernel.view %x : !t -> !m
    %out = kernel.view %x : !t -> !m
    %zero = arith.constant 0.0 : f32
    kernel.stage matmul {
      %sums = memref.alloc() : memref<2x2xf32>
      linalg.fill ins(%zero : f32) outs(%sums : memref<2x2xf32>)
      // expected-error @below {{needs the indexing maps of a matmul}}
      linalg.generic #matmul
          ins(%left, %right : !m, !m) outs(%sums : memref<2x2xf32>) {
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %more = math.fma %a, %b, %sum : f32
        linalg.yield %more : f32
      }
      linalg.generic #epilogue ins(%sums : memref<2x2xf32>) outs(%out : !m) {
      ^bb0(%sum: f32, %old: f32):
        linalg.yield %sum : f32
      }
      memref.dealloc %sums : memref<2x2xf32>
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
!m = memref<2x2xf32, strided<[2, 1]>>
#matmul = {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                            affine_map<(m, n, k) -> (m, n)>],
           iterator_types = ["parallel", "parallel", "reduction"]}
#epilogue = {indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m, n)>],
             iterator_types = ["parallel", "parallel"]}
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    %left = kernel.view %x : !t -> !m
    %right = kernel.view %x : !t -> !m
    %out = kernel.view %x : !t -> !m
    %zero = arith.constant 0.0 : f32
    // expected-error @below {{must add products of two views}}
    kernel.stage matmul {
      %sums = memref.alloc() : memref<2x2xf32>
      linalg.fill ins(%zero : f32) outs(%sums : memref<2x2xf32>)
      linalg.generic #matmul
          ins(%left, %right : !m, !m) outs(%sums : memref<2x2xf32>) {
      ^bb0(%a: f32, %b: f32, %sum: f32):
        %more = math.fma %a, %a, %sum : f32
        linalg.yield %more : f32
      }
      linalg.generic #epilogue ins(%sums : memref<2x2xf32>) outs(%out : !m) {
      ^bb0(%sum: f32, %old: f32):
        linalg.yield %sum : f32
      }
      memref.dealloc %sums : memref<2x2xf32>
    }
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    // expected-error @below {{needs an operand for each ?}}
    %v = kernel.view %x : !t -> memref<?xf32, strided<[1]>>
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    // expected-error @below {{must give elements of 'f32'}}
    %v = kernel.view %x : !t -> memref<2xi32, strided<[1]>>
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    // expected-error @below {{gives i64}}
    %i = kernel.iota : !t
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func @f(%x: !t, %y: !t) {
  %n = arith.constant 4 : i64
  kernel.launch {
    // expected-error @below {{gives a vector}}
    %s = kernel.scratch %n : !nd.tensor<2x2xf32>
  }
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func @f(%x: !t, %y: !t) {
  // expected-error @below {{must be 0D memref}}
  %base = kernel.scratch_base : memref<4xf32>
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func @f(%x: !t, %y: !t) {
  kernel.launch {
    // expected-error @below {{cannot be in a kernel outside a stage}}
    %size = nd.size %x[0] : !t
  }
  return
}

// -----

!t = !nd.tensor<2xf32>
func.func @f(%x: !t, %y: !t) {
  // expected-error @below {{cannot have kernel.fusion}}
  %a = nd.map exp(%x) {kernel.fusion = #kernel.fusion<fused>} : (!t) -> !t
  %size = nd.size %a[0] : !t
  return
}

// -----

!t = !nd.tensor<2x2xf32>
func.func @f(%x: !t, %y: !t) {
  // expected-error @below {{cannot have kernel.layout}}
  %a = nd.map exp(%x) {kernel.layout = #kernel.layout<1, 1>} : (!t) -> !t
  return
}

// -----

!t = !nd.tensor<?xf32>
func.func private @kernel(memref<f32>, f64) attributes {rt.kernel}
func.func @f(%x: !t, %y: !t) {
  %n = arith.constant 4 : i64
  // expected-error @below {{has arguments that its kernel does not take}}
  rt.launch @kernel(%x, %n) work %n amount %n : !t, i64
  return
}

// -----

// expected-error @below {{unknown CPU}}
module attributes {kernel.target = #kernel.target<cpu, "abacus">} {}

// -----

!m = memref<2x2xf32, strided<[2, 1]>>
func.func @outlined(%x: memref<f32>, %zero: f32) attributes {rt.kernel} {
  %out = memref.reinterpret_cast %x to offset: [0], sizes: [2, 2], strides: [2, 1] : memref<f32> to !m
  kernel.stage elementwise {
    // expected-error @below {{cannot have the indexing map}}
    linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>],
                    iterator_types = ["parallel", "parallel"]} outs(%out : !m) {
    ^bb0(%old: f32):
      linalg.yield %zero : f32
    }
  }
  return
}

// -----

!m = memref<2xf32, strided<[1]>>
#fill = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
func.func @bands(%x: !nd.tensor<2xf32>, %zero: f32) {
  kernel.launch {
    %out = kernel.view %x : !nd.tensor<2xf32> -> !m
    // expected-error @below {{may write only scratch before its last stage}}
    scf.forall (%band) in (4) {
      kernel.stage elementwise {
        linalg.generic #fill outs(%out : !m) { ^bb0(%old: f32): linalg.yield %zero : f32 }
      }
      kernel.stage elementwise {
        linalg.generic #fill outs(%out : !m) { ^bb0(%old: f32): linalg.yield %zero : f32 }
      }
    }
  }
  return
}
