// The kernel dialect and its attributes. docs/internals/kernels.md says why it exists.
#ifndef QUENCH_KERNEL_ATTRIBUTES
#define QUENCH_KERNEL_ATTRIBUTES
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::quench::kernel";
  let summary = "Kernels as stages of linalg operations over strided views";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

class Kernel_Attr<string name, string keyword> : AttrDef<Kernel_Dialect, name> {
  let mnemonic = keyword;
}

def Kernel_TargetKind : I32Enum<"TargetKind", "a kind of target", [
  I32EnumCase<"Cpu", 0, "cpu">, I32EnumCase<"Cuda", 1, "cuda">,
  I32EnumCase<"CudaEmulated", 2, "cuda_emulated">, I32EnumCase<"Wasm", 3, "wasm">]> {
  let cppNamespace = "::quench::kernel";
}

def Kernel_TargetAttr : Kernel_Attr<"Target", "target"> {
  let summary = "Where the module is to run";
  let description = [{
    It holds what `--target`, `--cpu` and `--tf32` say. For a GPU, the CPU is the host's. A module
    without it is compiled for the CPU of the compiler.

    ```mlir
    module attributes {kernel.target = #kernel.target<cpu, "x86-64-v3,x86-64-v4">} {}
    ```
  }];
  let parameters = (ins EnumParameter<Kernel_TargetKind>:$kind, StringRefParameter<>:$cpus,
                        DefaultValuedParameter<"bool", "false">:$tf32);
  let assemblyFormat = "`<` $kind `,` $cpus (`,` `tf32` `=` $tf32^)? `>`";
  let genVerifyDecl = 1;
}

def Kernel_Fusion : I32Enum<"Fusion", "where a tensor is computed", [
  I32EnumCase<"Fused", 0, "fused">, I32EnumCase<"Duplicated", 1, "duplicated">,
  I32EnumCase<"Banded", 2, "banded">, I32EnumCase<"Unused", 3, "unused">]> {
  let cppNamespace = "::quench::kernel";
}

def Kernel_FusionAttr : EnumAttr<Kernel_Dialect, Kernel_Fusion, "fusion"> {
  let summary = "Where the kernels compute an nd operation's result";
  let description = [{
    Without it, the operation is the root of a kernel of its own, and its result gets memory.

    - `fused`: each kernel that reads an element computes it, and the result gets no memory.
    - `duplicated`: the same, but the result also gets memory, for the users that need that.
    - `banded`: the one kernel that reads this `nd.pad` fills a band of it at a time, in scratch.
    - `unused`: nothing reads the elements.

    ```mlir
    %y = nd.map exp(%x) {kernel.fusion = #kernel.fusion<fused>}
        : (!nd.tensor<8xf32>) -> !nd.tensor<8xf32>
    ```
  }];
  let assemblyFormat = "`<` $value `>`";
}

def Kernel_Encoding : I32Enum<"Encoding", "how a matmul's weights are stored", [
  I32EnumCase<"F16", 0, "f16">, I32EnumCase<"Bf16", 1, "bf16">,
  I32EnumCase<"Bf16Factors", 2, "bf16_factors">, I32EnumCase<"Int8", 3, "int8">,
  I32EnumCase<"Int4", 4, "int4">]> {
  let cppNamespace = "::quench::kernel";
}

def Kernel_EncodingAttr : EnumAttr<Kernel_Dialect, Kernel_Encoding, "encoding"> {
  let summary = "A narrow form for the constant right operand of a matmul of f32";
  let description = [{
    | encoding | what each column has for one step along K |
    |---|---|
    | `f16` | One weight. |
    | `bf16` | Two weights. |
    | `bf16_factors` | The same. A CPU that multiplies bf16 may also round the left operand to that. |
    | `int8` | Four bytes, each 128 above its number. Each *group* of 32 neighbours along K has a scale, in bf16. The left operand is rounded to signed bytes in the same groups. |
    | `int4` | Eight numbers, each stored 8 above: four in the low halves of four bytes, then four in the high ones. The rest is as for `int8`. |

    On an `nd.contract`, it allows that form:

    ```mlir
    %y = nd.contract %x, %w batch 0 {kernel.encoding = #kernel.encoding<int8>}
        : (!nd.tensor<4x64xf32>, !nd.tensor<64x9xf32>) -> !nd.tensor<4x9xf32>
    ```
  }];
  let assemblyFormat = "`<` $value `>`";
}

def Kernel_LayoutAttr : Kernel_Attr<"Layout", "layout"> {
  let summary = "The order in memory of a new tensor's dimensions, from the outermost";
  let description = [{
    Without it, the tensor is row-major. This one is channels last:

    ```mlir
    %y = nd.map exp(%x) {kernel.layout = #kernel.layout<0, 2, 3, 1>}
        : (!nd.tensor<1x8x5x5xf32>) -> !nd.tensor<1x8x5x5xf32>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"unsigned">:$order);
  let assemblyFormat = "`<` $order `>`";
}

def Kernel_GridAttr : Kernel_Attr<"Grid", "grid"> {
  let summary = "One of the GPU functions that can run a kernel";
  let description = [{
    `blocks` is a function on the host that takes the kernel's arguments. It gives the number of
    blocks, or 0 if the grid does not suit them. A grid that runs `replaces` so many of the next.

    ```mlir
    func.func private @kernel0(memref<f32>) attributes {kernel.grids = [#kernel.grid<
        name = "kernel0_map", blocks = @kernel0_map.blocks, threads = 256, shared_bytes = 0,
        needs_warp_groups = false, replaces = 1>]}
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::FlatSymbolRefAttr":$blocks,
                        "int64_t":$threads, "int64_t":$shared_bytes, "bool":$needs_warp_groups,
                        "int64_t":$replaces);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Kernel_StageKind : I32EnumAttr<"StageKind", "a kind of stage", [
  I32EnumAttrCase<"Elementwise", 0, "elementwise">, I32EnumAttrCase<"Reduction", 1, "reduction">,
  I32EnumAttrCase<"Matmul", 2, "matmul">, I32EnumAttrCase<"Scatter", 3, "scatter">,
  I32EnumAttrCase<"Scalar", 4, "scalar">]> {
  let cppNamespace = "::quench::kernel";
}
#endif
