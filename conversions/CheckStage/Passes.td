// The check at the end of each stage.
include "mlir/Pass/PassBase.td"

def CheckStage : Pass<"check-stage", "::mlir::ModuleOp"> {
  let summary = "Checks that a stage has left only what the next one expects";
  let description = [{
    The pipelines run it at the end of each stage, so that a fault is reported where it is made. It
    changes nothing. Before `llvm` it also runs the verifier, and `func` and the module may remain.

    | stage | ends with | what may remain |
    |---|---|---|
    | `ts` | the reader | `ts`. |
    | `evaluated` | `ts-to-nd` | `nd`, `scf`, `arith`, `math`, `ub`, and the operations of `rt` on values and state. No value has a type of `ts`. |
    | `nd` | `nd-promote-written-constants` | The same, without the marks that the passes up to here act on: `nd.copied_view`, `rt.state_description` and calls of `constant_data`. |
    | `kernels` | `kernel-outline` | In the host program: `rt`, `scf`, `arith`, `math`, `ub`, and of `nd` only `constant`, `cast`, `size` and `stride`. In a kernel: stages, and upstream operations on numbers and memrefs. |
    | `counted` | `rt-count-references` | In the host program: `rt`, `cf`, `arith`, `math`, `ub`, `llvm`, and of `nd` only `constant`, `cast`, `size` and `stride`. An `rt.check` follows each call, raise and new tensor. |
    | `llvm` | `rt-to-llvm` | `llvm`, and within a `gpu.module` also `nvvm`. |

    ```mlir
    // error: 'nd.map' op must not remain at the end of stage `counted`
    %y = nd.map exp(%x)
    ```
  }];
  let options = [Option<"stage", "stage", "::quench::IrStage", "::quench::IrStage::Nd",
    "The stage that has ended", [{::llvm::cl::values(
      clEnumValN(::quench::IrStage::Ts, "ts", "After reading"),
      clEnumValN(::quench::IrStage::Evaluated, "evaluated", "After partial evaluation"),
      clEnumValN(::quench::IrStage::Nd, "nd", "After the nd pipeline"),
      clEnumValN(::quench::IrStage::Kernels, "kernels", "After outlining"),
      clEnumValN(::quench::IrStage::Counted, "counted", "After reference counting"),
      clEnumValN(::quench::IrStage::Llvm, "llvm", "After the lowering to LLVM"))}]>];
}
