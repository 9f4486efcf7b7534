// RUN: quench-opt %s --ts-to-nd --nd-pipeline --cpu-pipeline --dump-pass-pipeline 2>&1 \
// RUN:   | FileCheck %s

// Each optimisation has a test of its own, and this holds it in the pipeline.

// CHECK: rt-drop-repeated-checks
// CHECK: nd-remove-mutation
// CHECK: nd-resolve-strides
// CHECK: nd-simplify-reshapes
// CHECK: nd-narrow-broadcasts
// CHECK: nd-fold-weights
// CHECK: nd-cache-invariants
// CHECK: kernel-plan-fusion
// CHECK: kernel-assign-layouts
// CHECK: nd-to-linalg
// CHECK: kernel-form-parallel-loops
// CHECK: kernel-pack
// CHECK: kernel-fuse-stages
// CHECK: kernel-collapse-loops
// CHECK: kernel-share-tables
// CHECK: kernel-outline
// CHECK: linalg-to-cpu
func.func @forward(%n: i64) -> i64 {
  ts.yield %n : i64
}
