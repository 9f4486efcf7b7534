// The conversions, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

def TsToNd : Pass<"ts-to-nd", "::mlir::ModuleOp"> {
  let summary = "Specialises a method for its input types, with the operator library inlined";
  let options = [
    Option<"method", "method", "std::string", [{"forward"}], "The method to compile">,
    ListOption<"inputs", "inputs", "std::string", "The types of its leading arguments">,
  ];
  let dependentDialects = ["::quench::nd::NdDialect", "::quench::rt::RtDialect",
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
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
