// The passes over the host program, in the order of the pipeline.
include "mlir/Pass/PassBase.td"

def DropRepeatedChecks : Pass<"rt-drop-repeated-checks", "::mlir::ModuleOp"> {
  let summary = "Removes each check whose condition an earlier check has ruled out";
  let description = [{
    Every operator checks its sizes, and a model's layers have the same ones. Once `cse` has made
    equal conditions one value, only the first check of each on a path can raise.

    ```mlir
    // before                         // after
    scf.if %overflows {               scf.if %overflows {
      rt.raise ""(%first)               rt.raise ""(%first)
    }                                 }
    scf.if %overflows {
      rt.raise ""(%second)
    }
    ```
  }];
}

def GuardEffects : Pass<"rt-guard-effects", "::mlir::ModuleOp"> {
  let summary = "Tells a GPU's runtime of each effect that the caller could see, before it happens";
  let description = [{
    The effects are writes to an argument or to the state, prints and random draws. The host program
    runs ahead of the checks on the GPU, and must wait for them there. And a CUDA graph that the
    caller captures would not repeat the effects on the host, so the runtime refuses those.

    ```mlir
    // before                         // after
    rt.call "check_range"(...)        rt.call "check_range"(...)
                                      rt.call "await_checks"()
    rt.call "print"(%text)            rt.call "print"(%text)
    ```
  }];
  let dependentDialects = ["::quench::rt::RtDialect"];
}

def PollInLoops : Pass<"rt-poll-in-loops", "::mlir::ModuleOp"> {
  let summary = "Lets the caller cancel each loop of the host program";
  let description = [{
    It runs on branches, after `scf-to-cf`. A poll fails if the caller has cancelled, or if a
    check on the GPU has failed. An innermost loop that launches no kernel polls in every 1024th
    round, and any other loop in each.

    ```mlir
    // before                         // after
    ^loop:                            ^loop:
                                        rt.call "poll"()
      rt.launch @kernel(...)            rt.launch @kernel(...)
      cf.cond_br %more, ^loop, ^end     cf.cond_br %more, ^loop, ^end
    ```
  }];
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect"];
}

def CountReferences : Pass<"rt-count-references", "::mlir::ModuleOp"> {
  let summary = "Releases each object after its last use, and on every error path";
  let description = [{
    It runs on branches. Each counted value owns one reference, from its definition to its last use.
    A block's arguments and the returned value take one over, and a function only borrows its
    arguments. After each operation that may fail, an `rt.check` names what is held.

    ```mlir
    // before                         // after
    %a = rt.call "new_list"()         %a = rt.call "new_list"()
                                      rt.check
    %b = rt.call "length"(%a)         %b = rt.call "length"(%a)
                                      rt.check holding %a
                                      rt.release %a
    return %b                         return %b
    ```
  }];
  let dependentDialects = ["::quench::rt::RtDialect", "::mlir::cf::ControlFlowDialect"];
}
