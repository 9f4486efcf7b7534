// Passes that stay within the nd and rt dialects.
include "mlir/Pass/PassBase.td"

def CheckCopiedViews : Pass<"nd-check-copied-views", "::mlir::ModuleOp"> {
  let summary = "Refuses writes that could tell a conjugate view from the copy that stands for it";
}

def RemoveMutation : Pass<"nd-remove-mutation", "::mlir::ModuleOp"> {
  let summary = "Turns a write over the whole of a local tensor into a new value";
}

def PromoteWrittenConstants : Pass<"nd-promote-written-constants", "::mlir::ModuleOp"> {
  let summary = "Moves saved tensors that may be written into each instance's state";
  let dependentDialects = ["::quench::rt::RtDialect"];
}

def SimplifyReshapes : Pass<"nd-simplify-reshapes", "::mlir::ModuleOp"> {
  let summary = "Turns reshapes into views, or moves them out of the way of fusion";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def NarrowBroadcasts : Pass<"nd-narrow-broadcasts", "::mlir::ModuleOp"> {
  let summary = "Does elementwise work on broadcasts once for each of their elements";
}

def NarrowMatmuls : Pass<"nd-narrow-matmuls", "::mlir::ModuleOp"> {
  let summary = "Gives a product its 16-bit factors as they are, for a GPU's tensor cores";
}

def CacheInvariants : Pass<"nd-cache-invariants", "::mlir::ModuleOp"> {
  let summary = "Computes products that do not change in a loop only once";
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::arith::ArithDialect",
    "::mlir::scf::SCFDialect"];
}

def GuardEffects : Pass<"rt-guard-effects", "::mlir::ModuleOp"> {
  let summary = "Tells a GPU's runtime of each effect that the caller could see, before it happens";
  let dependentDialects = ["::quench::rt::RtDialect"];
}

def PollInLoops : Pass<"rt-poll-in-loops", "::mlir::ModuleOp"> {
  let summary = "Lets the caller cancel each loop of the host program";
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect"];
}

def CountReferences : Pass<"rt-count-references", "::mlir::ModuleOp"> {
  let summary = "Releases each object after its last use, and on every error path";
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::cf::ControlFlowDialect"];
}
