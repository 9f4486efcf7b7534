// The conversions, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

def TsToNd : Pass<"ts-to-nd", "::mlir::ModuleOp"> {
  let summary = "Specialises a method for its input types, with the operator library inlined";
  let options = [
    Option<"method", "method", "std::string", [{"forward"}], "The method to compile">,
    ListOption<"inputs", "inputs", "std::string", "The types of its leading arguments">,
    Option<"differentiate", "differentiate", "bool", "true",
           "Whether to run nd-differentiate. If not, the arguments are taken to be distinct tensors">,
  ];
  let dependentDialects = ["::quench::nd::NdDialect", "::quench::rt::RtDialect",
    "::quench::autograd::AutogradDialect", "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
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
  let statistics = [Statistic<"requests", "requests", "Backward passes written">];
  let dependentDialects = ["::quench::autograd::AutogradDialect", "::quench::nd::NdDialect",
    "::quench::rt::RtDialect", "::quench::ts::TsDialect", "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def NdToTensors : Pass<"nd-to-tensors", "::mlir::ModuleOp"> {
  let summary = "The side exit: plain upstream linalg on tensors, for other MLIR tools";
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"];
}

defvar CpuOption = Option<"cpu", "cpu", "std::string", [{"native"}], "The CPUs, as for --cpu">;

def ResolveStrides : Pass<"nd-resolve-strides", "::mlir::ModuleOp"> {
  let summary = "Works out LibTorch's strides apart from the tensors, where a program can tell them";
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::arith::ArithDialect"];
}

def NdToLinalg : Pass<"nd-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Fuses primitives into outlined linalg kernels, chooses layouts and packs weights";
  let options = [CpuOption, Option<"fuse", "fuse", "bool", "true", "Whether to fuse">];
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def LinalgToCpu : Pass<"linalg-to-cpu", "::mlir::ModuleOp"> {
  let summary = "Turns each kernel into vector loops over one thread's share of the work";
  let options = [CpuOption];
    let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect"];
}

def LinalgToGpu : Pass<"linalg-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Turns each kernel into grids of threads";
  let options = [Option<"tf32", "tf32", "bool", "false", "Whether tensor cores may multiply f32">,
    Option<"schedule", "schedule", "std::string", "\"\"", "Settings such as `rows=64,stages=3`">];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def GpuToNvvm : Pass<"gpu-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lowers the grids to the LLVM and NVVM dialects";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"];
}

def RtToLLVM : Pass<"rt-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lowers the host program and a CPU's kernels to the LLVM dialect";
  let options = [CpuOption];
let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::vector::VectorDialect"];
}
