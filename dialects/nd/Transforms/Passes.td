// The passes that stay within nd, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

def CheckCopiedViews : Pass<"nd-check-copied-views", "::mlir::ModuleOp"> {
  let summary = "Refuses writes that could tell a conjugate view from the copy that stands for it";
  let description = [{
    PyTorch's `conj` is a view that negates as it is read, and Quench's is a copy. This refuses a
    program that writes to the copy, or to its source while the copy is in use. It removes the marks.

    ```mlir
    // error: a conjugate view, or its source while it is in use, is written in place
    %conjugate = nd.map like(%z, %values) {nd.copied_view}
    nd.copy %conjugate = %other
    ```
  }];
}

def RemoveMutation : Pass<"nd-remove-mutation", "::mlir::ModuleOp"> {
  let summary = "Turns a write over the whole of a local tensor into a new value";
  let description = [{
    The value is then free to fuse, as that of `relu_` is. The target must be newly allocated in the
    same block, and no view of it from before the write may be used after it.

    ```mlir
    // before                         // after
    %x = nd.map neg(%a)               %x = nd.map neg(%a)
    %y = nd.map exp(%x)               %y = nd.map exp(%x)
    nd.copy %x = %y                   %z = nd.map like(%x, %y) rule preserve
    return %x                         return %z
    ```
  }];
}

def PromoteWrittenConstants : Pass<"nd-promote-written-constants", "::mlir::ModuleOp"> {
  let summary = "Moves constants that may be written into each instance's state";
  let description = [{
    Weights are read-only, and shared by all instances. A constant that may be written, also by a
    caller who gets it as a result, is copied into a state slot when an instance starts.

    That is the last addition to the state. So the pass also adds the slots that tell what has been
    written, those of constant containers, and the one with the state's description.

    ```mlir
    // before                         // after
    func.func @initialize() {         func.func @initialize() {
                                        %first = nd.constant(...)
                                        %copy = nd.map cast(%first) dense
                                        %box = rt.box %copy as tensor<f32, 1>
                                        rt.set_state 0 = %box
    }                                 }
    func.func @forward() {            func.func @forward() {
                                        %slot = rt.get_state 0
      %buffer = nd.constant(...)        %buffer = rt.unbox %slot
      nd.copy %buffer = %x              nd.copy %buffer = %x
    }                                 }
    ```
  }];
  let dependentDialects = ["::quench::rt::RtDialect"];
}

def ResolveStrides : Pass<"nd-resolve-strides", "::mlir::ModuleOp"> {
  let summary = "Works out LibTorch's strides apart from the tensors, where a program can tell them";
  let description = [{
    Strides are followed at compile time while they are row-major, and otherwise through the runtime,
    in tensors with no elements. Only an observed tensor then gets that layout, from a `like`, so
    those on the way stay free to fuse. Every other `like` loses its models. The same strides tell
    whether a `strict` reshape raises, and whether a result must be copied as it leaves.

    ```mlir
    // before                         // after
    %y = nd.map exp(%x)               %y = nd.map exp(%x)
                                      %layout = rt.call "result_layout"(...)
    %z = nd.map neg(%y)               %values = nd.map neg(%y)
                                      %z = nd.map like(%layout, %values) rule preserve
    %step = nd.stride %z[0]           %step = nd.stride %z[0]
    ```
  }];
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::arith::ArithDialect"];
}

def SimplifyReshapes : Pass<"nd-simplify-reshapes", "::mlir::ModuleOp"> {
  let summary = "Turns reshapes into views, or moves them out of the way of fusion";
  let description = [{
    A reshape needs its source in memory, and so ends a kernel. Where strides are not observed:

    - One that only splits dimensions becomes a view.
    - One that merges the dimensions of a matmul moves past the elementwise work that follows.
    - An `nd.contiguous` of a newly allocated tensor goes, unless it is returned.
    - An `nd.device_call` skips a merge that its views split again.

    ```mlir
    // before                         // after
    %y = nd.reshape %matmul           %split = nd.view %bias by (i, j) -> (2 * i + j)
    %z = nd.map add(%y, %bias)        %sum = nd.map add(%matmul, %split)
                                      %z = nd.reshape %sum
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def NarrowBroadcasts : Pass<"nd-narrow-broadcasts", "::mlir::ModuleOp"> {
  let summary = "Does elementwise work on broadcasts once for each of their elements";
  let description = [{
    It takes at least 8 copies of each element, along static sizes, and a result that is only read. A
    scatter by an expanded index then sees that it writes whole rows. The largest or the least of a
    broadcast is likewise sought among its different elements.

    ```mlir
    // before                                  // after
    %wide = nd.view %x by (i, j) -> (i)        %column = nd.view %wide : 5x1xi64
    %y = nd.map neg(%wide) : 5x16xi64          %small = nd.map neg(%column) : 5x1xi64
                                               %y = nd.view %small by (i, j) -> (i, 0)
    ```
  }];
}

def BroadcastFactors : Pass<"nd-broadcast-factors", "::mlir::ModuleOp"> {
  let summary = "Broadcasts the factors of attention's scores, and not the scores";
  let description = [{
    Where only the run can tell that a mask has the scores' sizes, they might be broadcast to it.
    That view would keep the matmul and the softmax from sharing their rows. A broadcast that does
    happen repeats work, so this takes only a batched matmul that leads to a maximum.

    ```mlir
    // before                                      // after
    %s = nd.contract %q, %k batch 1                %rows = nd.view %q by (b, i * s, k)[%step]
    %t = nd.view %s by (b, i * s, j)[%step]        %t = nd.contract %rows, %k batch 1
    %m = nd.reduce max %t                          %m = nd.reduce max %t
    ```
  }];
}

def BalanceWeights : Pass<"nd-balance-weights", "::mlir::ModuleOp"> {
  let summary = "Centres and scales a large layer's weights, so that quantising them loses less";
  let description = [{
    `mean` and `r` have an element for each input of the layer: the mean of its weights, and the
    square root of their deviation. They are folded later, and need no calibration. In a small
    layer, the work on `x` would count.

    ```mlir
    // before                           // after
    %y = nd.contract %x, %w batch 0     %product = nd.contract (%x * r), ((%w - mean) / r) batch 0
                                        %y = nd.map add(%product, sum(%x * mean))
    ```
  }];
  let options = [Option<"minWeights", "min-weights", "int64_t", "1 << 22", "Leave smaller layers alone">];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def NarrowMatmuls : Pass<"nd-narrow-matmuls", "::mlir::ModuleOp"> {
  let summary = "Gives a matmul its 16-bit factors as they are, for a GPU's tensor cores";
  let description = [{
    The operator library widens both factors to `f32`. This undoes that, through any views, if both
    were `f16` or both `bf16`. The sums stay `f32`.

    ```mlir
    // before                                  // after
    %a = nd.map cast(%x) : f16 -> f32
    %b = nd.map cast(%w) : f16 -> f32
    %y = nd.contract %a, %b batch 0            %y = nd.contract %x, %w batch 0 : f16 -> f32
    ```
  }];
}

def CacheInvariants : Pass<"nd-cache-invariants", "::mlir::ModuleOp"> {
  let summary = "Computes a matmul that does not change in a loop only once";
  let description = [{
    So it does with a device call, and with the work that follows from either. Moving that before the
    loop would move it before the checks that make it safe. It runs when it is first reached instead,
    and leaves its result in a list that outlives the loop.

    ```mlir
    // before                         // after
                                      %cache = rt.call "new_list"()
    scf.for ... {                     scf.for ... {
                                        scf.if %cache_is_empty {
      %keys = nd.contract %x, %w          %first = nd.contract %x, %w
                                          rt.call "append"(%cache, %first)
                                        }
                                        %keys = rt.call "get_item"(%cache, %zero)
    }                                 }
    ```

    A map with `nd.table` gets its list from the instance, which keeps it for later calls.
  }];
  let options = [Option<"tables", "tables", "bool", "true", "Keep the maps with nd.table">];
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::arith::ArithDialect",
    "::mlir::scf::SCFDialect"];
}
