// The conversions, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

def TsToNd : Pass<"ts-to-nd", "::mlir::ModuleOp"> {
  let summary = "Specialises a method for its input types, with the operator library inlined";
  let description = [{
    This is the partial evaluator. It interprets the model and the library alike over facts, and
    emits code only for what it cannot decide. The module is replaced by one with a function for each
    method, which takes and returns boxes, and one that fills the state. It refuses what it cannot
    compile, by name and source line.

    ```mlir
    // before, with inputs=f32[B,9]
    func.func @forward(%x: !ts.tensor) -> !ts.tensor {
      %y = ts.call "aten::neg"(%x)
      ts.yield %y
    }

    // after
    func.func @method.forward(%box: !rt.any) -> !rt.any {
      %x = rt.unbox %box : !nd.tensor<?x9xf32>
      %batch = nd.size %x[0]
      %y = nd.map neg(%x) sizes[%batch]
      %result = rt.box %y as tensor<f32, 2>
      return %result
    }
    ```
  }];
  let options = [
    Option<"method", "method", "std::string", [{"forward"}], "The method to compile">,
    ListOption<"inputs", "inputs", "std::string", "The types of its leading arguments">,
    Option<"differentiate", "differentiate", "bool", "true",
           "Whether to run nd-differentiate. If not, the arguments are taken to be distinct tensors">,
  ];
  let dependentDialects = ["::quench::nd::NdDialect", "::quench::rt::RtDialect",
    "::quench::autograd::AutogradDialect", "::quench::plain::PlainDialect",
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def Differentiate : Pass<"nd-differentiate", "::mlir::ModuleOp"> {
  let summary = "Replaces the autograd operations by the code that computes the gradients";
  let description = [{
    Reverse-mode differentiation. From each `autograd.grad` and `autograd.backward`, the pass walks
    back over the `nd` code and evaluates the operator library's rule for each primitive. A branch is
    reversed by a branch and a loop by a loop. Requests are answered one by one, so a second
    derivative finds plain code. The call raises wherever PyTorch's autograd would.

    ```mlir
    %y = nd.map sin(%x) : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
    %dx, %used = autograd.grad(%y : !nd.tensor<3xf32>) seeds(%dy : !nd.tensor<3xf32>)
        inputs(%x : !nd.tensor<3xf32>)
    ```

    becomes, once `canonicalize` has removed what is not needed,

    ```mlir
    %cos = nd.map cos(%x) : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
    %product = nd.map mul(%dy, %cos) : (!nd.tensor<3xf32>, !nd.tensor<3xf32>) -> !nd.tensor<3xf32>
    %dx = nd.map cast(%product) dense : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
    ```

    A function must be as `ts-to-nd` leaves it, or the pass fails and names the operation:

    - It has one block, takes its tensors in boxes, and calls no other function.
    - Its control flow is `scf.if`, `scf.for` over `i64`, and `scf.while` whose first variable counts.
    - Each `nd.constant` is read only through views.

    The module's attributes are the options under which the rules are evaluated.

    `ts-to-nd` runs this pass on each function as soon as it is made, since the outcome decides what
    else it evaluates. `--ts-to-nd=differentiate=false` prints what the pass would get.
  }];
  let dependentDialects = ["::quench::autograd::AutogradDialect", "::quench::nd::NdDialect",
    "::quench::rt::RtDialect", "::quench::ts::TsDialect", "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def NdToPlain : Pass<"nd-to-plain", "::mlir::ModuleOp"> {
  let summary = "Removes every write, box and container, for both exits";
  let description = [{
    A method comes to take and to return the leaves of its arguments, its result and the state. A
    write gives a new value, a list becomes tensors, and a raise becomes a `cf.assert`. What has no
    such form, as strings and strides, is refused at its source line.

    ```mlir
    // before
    %row = nd.view %x by affine_map<(j)[i] -> (i, j)>[%i]
    nd.copy %row = %values
    %sum = nd.reduce sum %x

    // after
    %block = nd.reshape %values : (!nd.tensor<3xf32>) -> !nd.tensor<1x3xf32>
    %changed = plain.insert %block into %x at [%i, %zero]
    %sum = nd.reduce sum %changed
    ```
  }];
  let options = [
    Option<"forOnnx", "onnx", "bool", "false", "Whether the ends are those of an ONNX file">,
    Option<"complexPairs", "complex-pairs", "bool", "true",
           "Whether a complex argument or result may be passed as pairs">,
    Option<"float64", "float64", "bool", "true", "Whether a float argument is f64, and not f32">,
    Option<"typedArguments", "typed-arguments", "unsigned", "~0u",
           "Each argument after this many takes its default, if it has one">,
  ];
  let dependentDialects = ["::quench::plain::PlainDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::scf::SCFDialect"];
}

def PlainToLinalg : Pass<"plain-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Writes upstream linalg on tensors, for other MLIR tools";
  let description = [{
    This ends `--emit linalg`. It uses a named operation where there is one, and neither fuses nor
    packs: that is left to the tool that reads the result.

    ```mlir
    // before
    %y = nd.map exp(%x) : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>

    // after
    %empty = tensor.empty() : tensor<3xf32>
    %y = linalg.generic ... ins(%x : tensor<3xf32>) outs(%empty : tensor<3xf32>) {
    ^body(%element: f32, %unused: f32):
      %power = math.exp %element : f32
      linalg.yield %power : f32
    }
    ```
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def NdToLinalg : Pass<"nd-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Turns nd into allocations, and kernels of linalg operations";
  let description = [{
    Each new tensor that `kernel-plan-fusion` has not marked gets memory, in the order that
    `kernel-assign-layouts` has given it, and a launch that also computes the marked ones. Views
    leave no code: they become offsets and strides.

    ```mlir
    %a = nd.map exp(%x) {kernel.fusion = #kernel.fusion<fused>} : (!t) -> !t
    %b = nd.map neg(%a) : (!t) -> !t
    ```
    becomes
    ```mlir
    %b = rt.allocate [%size] strides [%one] : !t
    kernel.launch {
      %in = kernel.view %x strides [%stride] : !t -> memref<8xf32, strided<[?]>>
      %out = kernel.view %b : !t -> memref<8xf32, strided<[1]>>
      kernel.stage elementwise {
        linalg.generic ... {
        ^bb0(%next: f32, %old: f32):
          %a = math.exp %next : f32
          %negated = arith.negf %a : f32
          linalg.yield %negated : f32
        }
      }
    }
    ```
  }];
  let dependentDialects = ["::quench::kernel::KernelDialect", "::quench::rt::RtDialect",
    "::mlir::math::MathDialect"];
}

def LinalgToCpu : Pass<"linalg-to-cpu", "::mlir::ModuleOp"> {
  let summary = "Turns each outlined kernel into vector loops over one thread's share of the work";
  let description = [{
    The kernel gains four arguments: which part to do, of how many, which stage to run alone if any,
    and the thread's scratch. For several CPUs it is copied, once for each.

    ```mlir
    kernel.stage elementwise { linalg.generic ... { ... arith.negf ... } }
    ```
    becomes
    ```mlir
    scf.for %i = %begin to %end step %lanes {
      %x = vector.load %in[%i] : memref<?xf32>, vector<8xf32>
      %y = arith.negf %x : vector<8xf32>
      vector.store %y, %out[%i] : memref<?xf32>, vector<8xf32>
    }
    ```
  }];
  let dependentDialects = ["::quench::kernel::KernelDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def LinalgToGpu : Pass<"linalg-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Turns each outlined kernel into grids of threads";
  let description = [{
    A kernel becomes a few GPU functions, such as one for few rows, one for large tiles and one with
    64-bit indices. Each has a function on the host that counts its blocks.

    ```mlir
    func.func private @kernel0(...) attributes {rt.kernel} { kernel.stage elementwise { ... } }
    ```
    becomes
    ```mlir
    func.func private @kernel0_map.blocks(...) -> i64 { ... }
    func.func private @kernel0(...) attributes {kernel.grids = [#kernel.grid<...>, ...]}
    gpu.module @grids { gpu.func @kernel0_map(...) kernel { ... } }
    ```
  }];
  let options = [
    Option<"schedule", "schedule", "std::string", "\"\"", "Settings such as `rows=64,stages=3`">];
  let dependentDialects = ["::quench::kernel::KernelDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"];
}

def GpuToNvvm : Pass<"gpu-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lowers the grids to the LLVM and NVVM dialects";
  let description = [{
    A function with `kernel.narrow` gets 32-bit indices. Mathematics that the GPU has no instruction
    for calls the runtime's library.

    ```mlir
    %thread = gpu.thread_id x
    %y = math.sin %x : f64
    ```
    becomes
    ```mlir
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %y = llvm.call @sin(%x) : (f64) -> f64
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"];
}

def ScfToCf : Pass<"scf-to-cf", "::mlir::ModuleOp"> {
  let summary = "Turns structured control flow into branches";
  let description = [{
    It applies the patterns of upstream's `convert-scf-to-cf`, from the last operation to the first.
    Each splits a block, and upstream's order moves the rest of a long host function every time.

    ```mlir
    // before                         // after
    scf.if %condition {               cf.cond_br %condition, ^then, ^next
                                      ^then:
      rt.call "print"(%text)            rt.call "print"(%text)
    }                                   cf.br ^next
                                      ^next:
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect"];
}

def RtToLLVM : Pass<"rt-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lowers the host program and a CPU's kernels to the LLVM dialect";
  let description = [{
    A tensor or an object becomes a pointer, and a box a pair of words. Each function gets the
    signature that the runtime calls. The methods, the constants and the source lines become the
    tables of `lib/Abi/Layout.h`.

    ```mlir
    // before                         // after
    %n = rt.call "length"(%list)      llvm.call @quench_rt_length(%instance, %arguments, %one, %out)
    rt.check holding %list            %failed = llvm.load %instance
                                      llvm.cond_br %failed, ^release_and_return, ^next
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::vector::VectorDialect"];
}
