// The passes that form kernels and arrange their stages, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<"kernel-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::quench::kernel::KernelDialect", "::quench::rt::RtDialect",
    "::mlir::func::FuncDialect", "::mlir::math::MathDialect"];
}

def SetTarget : KernelPass<"set-target"> {
  let summary = "Says where the module is to run, as the compiler's `--target` and `--cpu` do";
  let description = [{
    With `cpu=x86-64-v3`,
    ```mlir
    module { ... }
    ```
    becomes
    ```mlir
    module attributes {kernel.target = #kernel.target<cpu, "x86-64-v3">} { ... }
    ```
  }];
  let options = [Option<"target", "target", "std::string", [{"cpu"}], "As for --target">,
                 Option<"cpu", "cpu", "std::string", "", "As for --cpu">];
}

def ChooseEncodings : KernelPass<"choose-encodings"> {
  let summary = "Says which matmuls' weights may be stored in fewer bits";
  let description = [{
    Weights that the model has in `f16` or `bf16` stay so, which changes no value. The options do
    change values. They apply only to a right operand that follows from saved weights, and so not to
    the tables of a Fourier transform.

    ```mlir
    %wide = nd.map cast(%weights) : (!nd.tensor<8x8xbf16>) -> !nd.tensor<8x8xf32>
    %y = nd.contract %x, %wide batch 0 : ...
    ```
    becomes
    ```mlir
    %y = nd.contract %x, %wide batch 0 {kernel.encoding = #kernel.encoding<bf16>} : ...
    ```
  }];
  let options = [
    Option<"roundsToBf16", "bf16", "bool", "false", "Round both factors, if a CPU multiplies bf16">,
    Option<"quantizedBits", "bits", "int", "0", "Quantise weights to 8 or 4 bits">];
}

def PlanFusion : KernelPass<"plan-fusion"> {
  let summary = "Marks the nd operations that their consumer's kernel computes";
  let description = [{
    A producer is fused if one kernel needs its result, no element would be computed twice, and no
    write to its inputs lies between. A reduction over a small window or a few terms is unrolled, so
    that pooling and depthwise convolution fuse too. On a CPU, the padding that a convolution or a
    pooling reads is banded, unless the layer before can write straight into it.

    ```mlir
    %a = nd.map exp(%x) : (!t) -> !t
    %b = nd.map neg(%a) : (!t) -> !t
    ```
    becomes
    ```mlir
    %a = nd.map exp(%x) {kernel.fusion = #kernel.fusion<fused>} : (!t) -> !t
    %b = nd.map neg(%a) : (!t) -> !t
    ```
  }];
}

def AssignLayouts : KernelPass<"assign-layouts"> {
  let summary = "Chooses the order in memory of each new tensor's dimensions";
  let description = [{
    A result takes the order of its matmul, or else of the input that spans the most dimensions.
    Dimensions that a later reshape merges stay together. A tensor that is returned, or whose
    strides the program can tell, keeps PyTorch's.

    ```mlir
    %t = nd.view %x by affine_map<(i, j) -> (j, i)> : (!t) -> !t
    %y = nd.map exp(%t) : (!t) -> !t
    ```
    becomes
    ```mlir
    %y = nd.map exp(%t) {kernel.layout = #kernel.layout<1, 0>} : (!t) -> !t
    ```
  }];
}

def FormParallelLoops : KernelPass<"form-parallel-loops"> {
  let summary = "Turns the loops of `nd.parallel` into kernels";
  let description = [{
    The body may compute on numbers, branch, loop, load and store. It may also allocate tensors
    whose sizes are the same in each iteration, which become scratch. Any other loop stays on the
    host. On a GPU, so does one with fewer than 128 rounds.

    ```mlir
    scf.for %i = %zero to %n step %one : i64 {
      rt.store %y + %i = %i : !nd.tensor<?xi64>, i64
    } {kernel.parallel}
    ```
    becomes
    ```mlir
    kernel.launch {
      ...
      kernel.stage scalar {
        linalg.generic ... ins(%counter : memref<?xi64, strided<[1]>>) {
        ^bb0(%i: i64):
          %index = arith.index_cast %i : i64 to index
          memref.store %i, %all[%index] : ...
          linalg.yield
        }
      }
    }
    ```
  }];
  let options = [Option<"remarks", "remarks", "bool", "false", "Say why a loop stays on the host">];
}

def ChainMatmuls : KernelPass<"chain-matmuls"> {
  let summary = "Runs a matmul and the stages that lead to it a block of rows at a time, on a CPU";
  let description = [{
    A stage joins the *chain* if only the chain reads its result, and only within each row. That
    result becomes scratch for one block. So attention needs memory in proportion to its length,
    however a model spells it. Small tensors, and constant weights that exceed the cache, stay as
    they are. If the sizes are dynamic, the host chooses.

    ```mlir
    %scores = rt.allocate ... : !nd.tensor<3000x3000xf32>
    kernel.launch { kernel.stage matmul { ... } }
    kernel.launch { kernel.stage elementwise { ... } }
    kernel.launch { kernel.stage matmul { ... } }
    ```
    becomes
    ```mlir
    kernel.launch {
      %first = kernel.row_block %c48
      %scores = kernel.scratch %c144000 : !nd.tensor<?xf32>
      kernel.stage matmul attributes {row_loops = 1} { ... }
      kernel.stage elementwise attributes {row_loops = 1} { ... }
      kernel.stage matmul attributes {row_loops = 1} { ... }
    }
    ```
  }];
}

def Pack : KernelPass<"pack"> {
  let summary = "Lays a matmul's right operand, and other stages' constants, out for their loops";
  let description = [{
    A constant is packed at compile time. On a CPU, any other right operand is packed by a kernel,
    unless there are so few rows that multiplying them takes less time than that would. A GPU reads
    it where it lies. A few columns become panels of one, which need no padding.

    ```mlir
    %w = nd.constant(dense_resource<weights> : tensor<640xf32>) : !nd.tensor<640xf32>
    kernel.launch {
      %right = kernel.view %w : !nd.tensor<640xf32> -> memref<20x32xf32, strided<[1, 20]>>
      kernel.stage matmul { ... }
    }
    ```
    becomes
    ```mlir
    %w = nd.constant(dense_resource<panels> : tensor<640xf32>) : !nd.tensor<640xf32>
    kernel.launch {
      %right = kernel.view %w : !nd.tensor<640xf32> -> memref<2x20x16xf32, strided<[320, 16, 1]>>
      kernel.stage matmul attributes {panel_width = 16} { ... }
    }
    ```
  }];
}

def FuseStages : KernelPass<"fuse-stages"> {
  let summary = "Joins neighbouring launches into kernels with several stages";
  let description = [{
    Reductions and elementwise stages join if each depends on the others only within a row. That
    gives softmax and the norms, however a model spells them. The parts of a padding or a
    concatenation join too. On a GPU, so do any independent stages, and in a loop a matmul and the
    gates that follow it.

    ```mlir
    kernel.launch { ... kernel.stage reduction { ... } }
    kernel.launch { ... kernel.stage elementwise { ... } }
    ```
    becomes
    ```mlir
    kernel.launch {
      ...
      kernel.stage reduction attributes {row_loops = 1} { ... }
      ...
      kernel.stage elementwise attributes {row_loops = 1} { ... }
    }
    ```
  }];
}

def CollapseLoops : KernelPass<"collapse-loops"> {
  let summary = "Folds indexing maps into strides, and merges loops";
  let description = [{
    Afterwards every map but a matmul's is the identity, and a stage has at least one loop of each
    of its kinds. Loops merge only within the rows, within the rest, and within M or K.

    ```mlir
    %in = kernel.view %x : !nd.tensor<8x4xf32> -> memref<8x4xf32, strided<[1, 8]>>
    linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, ...
    ```
    becomes
    ```mlir
    %in = kernel.view %x : !nd.tensor<8x4xf32> -> memref<32xf32, strided<[1]>>
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, ...
    ```
  }];
}

def SplitReductions : KernelPass<"split-reductions"> {
  let summary = "Cuts a long reduction with few results into pieces for a CPU's threads";
  let description = [{
    There are 64 equal pieces and a rest, whatever the threads. If the length is dynamic, the host
    chooses.

    ```mlir
    kernel.launch { ... ins(%x : memref<1x1000000xf32>) outs(%total : memref<1xf32>) }
    ```
    becomes
    ```mlir
    kernel.launch { ... ins(%x : memref<64x1x15625xf32>) outs(%pieces : memref<64x1xf32>) }
    kernel.launch { ... ins(%rest : memref<1x1x0xf32>) outs(%last : memref<1x1xf32>) }
    kernel.launch { ... ins(%all : memref<1x65xf32>) outs(%total : memref<1xf32>) }
    ```
  }];
}

def EncodeWeights : KernelPass<"encode-weights"> {
  let summary = "Stores constant panels in the encoding that their matmul allows";
  let description = [{
    K's last loop is padded with zeros to whole steps or groups. Weights stay `f32` if that would
    waste much, or if some that are to be quantised are not finite.

    ```mlir
    %right = kernel.view %w : !nd.tensor<2048xf32> -> memref<2x64x16xf32, ...>
    kernel.stage matmul attributes {encoding = #kernel.encoding<int4>, panel_width = 16} { ... }
    ```
    becomes
    ```mlir
    %right = kernel.view %w : !nd.tensor<1024xi8> -> memref<2x8x16x4xi8, ...>
    %scales = kernel.view %s : !nd.tensor<64xi16> -> memref<2x2x16xi16, ...>
    kernel.stage matmul attributes {encoding = #kernel.encoding<int4>, panel_width = 16} { ... }
    ```
  }];
}

def ShareTables : KernelPass<"share-tables"> {
  let summary = "Reads a large table from the panels that hold the same elements";
  let description = [{
    A language model's last layer often has the weights of its embedding. The pass compares the
    elements, so it also finds weights that were saved twice.

    ```mlir
    %all = kernel.view %embedding : !nd.tensor<2048xf32> -> memref<...>
    %x = memref.load %all[%index]
    ```
    becomes
    ```mlir
    %all = kernel.view %panels : !nd.tensor<2048xf32> -> memref<...>
    %row = arith.divui %index, %k
    ...
    %x = memref.load %all[%offset]
    ```
  }];
  let options = [Option<"minBytes", "min-bytes", "uint64_t", "1 << 21",
                        "A smaller table keeps its own copy, whose rows are read faster">];
}

def Outline : KernelPass<"outline"> {
  let summary = "Moves each kernel into a function, which equal kernels share";
  let description = [{
    The host works out the sizes, strides and offsets, and an estimate of the work.

    ```mlir
    kernel.launch {
      %all = kernel.view %x sizes [%n] : !nd.tensor<?xf32> -> memref<?xf32, strided<[1]>>
      kernel.stage elementwise { ... }
    }
    ```
    becomes
    ```mlir
    rt.launch @kernel0(%x, %n) work %work amount %bytes : !nd.tensor<?xf32>, i64

    func.func private @kernel0(%x: memref<f32>, %n: i64)
        attributes {kernel.written = array<i32: 0>, rt.kernel} {
      %size = arith.index_cast %n : i64 to index
      %all = memref.reinterpret_cast %x to offset: [0], sizes: [%size], strides: [1] : ...
      kernel.stage elementwise { ... }
      return
    }
    ```
  }];
}
