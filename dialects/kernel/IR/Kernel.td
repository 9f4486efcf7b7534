// The kernel dialect's operations.
include "dialects/kernel/IR/KernelAttributes.td"
include "dialects/nd/IR/NdTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_LaunchOp : Kernel_Op<"launch", [SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "A kernel, still in its place in the host program";
  let description = [{
    Runs its stages in order, as one job for the threads. It also holds the views that they use and
    the arithmetic on those views' sizes and strides.

    A last `scf.forall` may hold further stages. Each of its iterations is a *band*: the stages that
    write scratch fill that for the band, and the last stage reads it.

    ```mlir
    kernel.launch {
      %all = kernel.view %x : !nd.tensor<8xf32> -> memref<8xf32, strided<[1]>>
      kernel.stage elementwise {
        linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
            outs(%all : memref<8xf32, strided<[1]>>) {
        ^bb0(%old: f32):
          %zero = arith.constant 0.0 : f32
          linalg.yield %zero : f32
        }
      }
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "attr-dict-with-keyword $bodyRegion";
  let extraClassDeclaration = [{
    /// Those in the bands too.
    ::llvm::SmallVector<StageOp, 6> getStages();
  }];
  let hasRegionVerifier = 1;
}

def Kernel_StageOp : Kernel_Op<"stage", [SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "One loop nest of a kernel";
  let description = [{
    | kind | its operations |
    |---|---|
    | `elementwise` | A `linalg.generic` with parallel loops. |
    | `reduction` | A `linalg.fill`, and a generic into the same view whose last loops reduce. |
    | `matmul` | A `memref.alloc` of the sums, their fill, a generic that multiplies, a generic for the epilogue, and a `memref.dealloc`. The sums never reach memory. |
    | `scatter` | A generic with no output, whose body stores or updates at a computed index. On a CPU, the writes to one element keep their order. Points that differ in a parallel loop never write the same. |
    | `scalar` | A generic with no output and one loop, whose body is any scalar program. Its points are independent. |

    In a `kernel.launch` an input may have any indexing map that is linear in the loops, and an
    output any permutation of the parallel loops. An outlined kernel has only identity maps, as its
    strides say the rest. A matmul's loops are the batch, M, N and K, and its maps are fixed by that.

    | attribute | meaning |
    |---|---|
    | `row_loops` | So many first loops count the *rows*. Among the stages that have it, none touches what another has touched in another row, unless both read. A matmul's are its batch and M, and need a `kernel.row_block`. |
    | `row_columns` | On a matmul before such stages: so many neighbouring columns make one row. |
    | `keeps_innermost` | The input of this reduction is closest in memory along the last parallel loop. |
    | `injective_loops` | Points of this scatter that differ in one of so many last loops never write the same element. |
    | `panel_width` | The matmul's right operand is cut into panels of so many columns. With 1, a CPU takes its vectors along K. |
    | `factors` | The 16-bit float that the matmul's `i16` operands hold. |
    | `encoding` | The form in which the matmul's right operand may be stored. If that is a view of integers, it is so stored, and any scales are a third input. |
    | `part_of` | The stages with the same value write parts of one tensor that do not overlap. |

    ```mlir
    kernel.launch {
      %in = kernel.view %x : !nd.tensor<4x8xf32> -> memref<4x8xf32, strided<[8, 1]>>
      %out = kernel.view %y : !nd.tensor<4xf32> -> memref<4xf32, strided<[1]>>
      %zero = arith.constant 0.0 : f32
      kernel.stage reduction {
        linalg.fill ins(%zero : f32) outs(%out : memref<4xf32, strided<[1]>>)
        linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                        iterator_types = ["parallel", "reduction"]}
            ins(%in : memref<4x8xf32, strided<[8, 1]>>) outs(%out : memref<4xf32, strided<[1]>>) {
        ^bb0(%next: f32, %sum: f32):
          %more = arith.addf %sum, %next : f32
          linalg.yield %more : f32
        }
      }
    }
    ```
  }];
  let arguments = (ins Kernel_StageKind:$kind,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$row_loops,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$row_columns,
                       UnitAttr:$keeps_innermost,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$injective_loops,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$panel_width,
                       OptionalAttr<TypeAttrOf<AnyTypeOf<[F16, BF16]>>>:$factors,
                       OptionalAttr<Kernel_EncodingAttr>:$encoding,
                       OptionalAttr<AnyAttr>:$part_of);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$kind attr-dict-with-keyword $bodyRegion";
  let extraClassDeclaration = [{
    /// The first generic, and the one that writes the stage's results. They differ in a matmul.
    ::mlir::linalg::GenericOp getMain();
    ::mlir::linalg::GenericOp getLast();
    /// What a reduction's or a matmul's sums start as.
    ::mlir::Value getNeutral();
    /// The encoding, once the right operand has it.
    std::optional<Encoding> getStoredEncoding();
  }];
  let hasRegionVerifier = 1;
}

def Kernel_ViewOp : Kernel_Op<"view", [NoMemoryEffect, AttrSizedOperandSegments]> {
  let summary = "A tensor's memory as a strided memref";
  let description = [{
    The offset counts elements from the tensor's first, and the tensor's own sizes and strides play
    no part. There is an operand for each `?` of the result. A memref holds a bool as `i8`, and a
    16-bit float or a complex number as an integer of its width.

    ```mlir
    kernel.launch {
      %rows = kernel.view %x offset %first sizes [%count]
          : !nd.tensor<?x8xf32> -> memref<?x8xf32, strided<[8, 1], offset: ?>>
    }
    ```
  }];
  let arguments = (ins Nd_Tensor:$source, Optional<I64>:$offset, Variadic<I64>:$sizes,
                       Variadic<I64>:$strides);
  let results = (outs AnyStridedMemRef:$result);
  let assemblyFormat = [{
    $source (`offset` $offset^)? (`sizes` `[` $sizes^ `]`)? (`strides` `[` $strides^ `]`)? attr-dict
    `:` qualified(type($source)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_IotaOp : Kernel_Op<"iota", [Pure]> {
  let summary = "A tensor with no memory and no ends, each of whose elements is its own offset";
  let description = [{
    A view of it gives a stage a linear function of its loops. Unlike `linalg.index`, that survives
    the reordering and merging of the loops.

    ```mlir
    kernel.launch {
      %iota = kernel.iota : !nd.tensor<?xi64>
      %odd = kernel.view %iota : !nd.tensor<?xi64> -> memref<8xi64, strided<[2], offset: 1>>
    }
    ```
  }];
  let results = (outs Nd_Tensor:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Kernel_ScratchOp : Kernel_Op<"scratch", [HasParent<"LaunchOp">]> {
  let summary = "So many elements, of which each thread of a CPU has its own";
  let description = [{
    They start undefined in each band, block of rows, or point of a scalar stage. The count comes
    from the host.

    ```mlir
    kernel.launch {
      %band = kernel.scratch %count : !nd.tensor<?xf32>
    }
    ```
  }];
  let arguments = (ins I64:$count);
  let results = (outs Res<Nd_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = "$count attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Kernel_RowBlockOp : Kernel_Op<"row_block"> {
  let summary = "The first row of the block that a CPU's thread is taking through all stages";
  let description = [{
    A block has at most `height` rows. The offset of a view may depend on the result, so that
    scratch for one block can stand for a tensor of all rows. The stages must have `row_loops`.

    ```mlir
    kernel.launch {
      %first = kernel.row_block %height
    }
    ```
  }];
  let arguments = (ins I64:$height);
  let results = (outs I64:$result);
  let assemblyFormat = "$height attr-dict";
  let hasVerifier = 1;
}

def Kernel_ScratchBaseOp : Kernel_Op<"scratch_base", [Pure]> {
  let summary = "In an outlined kernel, the start of the running thread's scratch";
  let description = [{
    The first 8 bytes are zero when a launch starts. They say which band the scratch holds.

    ```mlir
    %base = kernel.scratch_base : memref<f32>
    ```
  }];
  let results = (outs MemRefRankOf<[AnyType], [0]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}
