// DEFINE: %{lower} = quench-opt --kernel-set-target=cpu=x86-64-v3 --kernel-collapse-loops --kernel-outline --linalg-to-cpu
// RUN: %{lower} %s | FileCheck %s --check-prefix=PLAIN
// RUN: sed '/^#input/s/-> (i, j)/-> (j, i)/' %s | %{lower} | FileCheck %s --check-prefix=TRANSPOSED
// RUN: sed '/^#input/s/-> (i, j)/-> (i, j mod 3)/' %s | not %{lower} 2>&1 | FileCheck %s --check-prefix=REJECTED

// The back end honours each indexing map, or else the verifier rejects it.

// PLAIN-NOT: vector.shuffle
// PLAIN: vector.load
// PLAIN-NOT: vector.shuffle
// TRANSPOSED-COUNT-24: vector.shuffle
// REJECTED: cannot have the indexing map affine_map<(d0, d1) -> (d0, d1 mod 3)> for operand 0
#input = affine_map<(i, j) -> (i, j)>
!t = !nd.tensor<?xf32>
!square = memref<16x16xf32, strided<[16, 1]>>
#all = affine_map<(i, j) -> (i, j)>

func.func @copy(%x: !t, %y: !t) {
  kernel.launch {
    %in = kernel.view %x : !t -> !square
    %out = kernel.view %y : !t -> !square
    kernel.stage elementwise {
      linalg.generic {indexing_maps = [#input, #all], iterator_types = ["parallel", "parallel"]}
          ins(%in : !square) outs(%out : !square) {
      ^bb0(%next: f32, %old: f32):
        linalg.yield %next : f32
      }
    }
  }
  return
}
