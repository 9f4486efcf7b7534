// RUN: quench-opt %s --split-input-file --nd-cache-invariants --canonicalize | FileCheck %s

!m = !nd.tensor<2x2xf32>

// CHECK: rt.call "new_list"
// CHECK: scf.for
// CHECK: scf.if
// CHECK-NEXT: nd.contract
// CHECK-NEXT: nd.map tanh
// CHECK: rt.call "get_item"
// CHECK: nd.contract
func.func @decode(%x: !m, %first: i64, %last: i64, %step: i64) -> !m {
  %result = scf.for %i = %first to %last step %step iter_args(%state = %x) -> !m : i64 {
    %same = nd.contract %x, %x batch 0 : (!m, !m) -> !m
    %keys = nd.map tanh(%same) : (!m) -> !m
    %next = nd.contract %state, %keys batch 0 : (!m, !m) -> !m
    scf.yield %next : !m
  }
  return %result : !m
}

// -----

!m = !nd.tensor<2x2xf32>

// CHECK-LABEL: func @a_written_factor
// CHECK-NOT: rt.call
func.func @a_written_factor(%x: !m, %first: i64, %last: i64, %step: i64) {
  scf.for %i = %first to %last step %step : i64 {
    %square = nd.contract %x, %x batch 0 : (!m, !m) -> !m
    nd.copy %x = %square : !m, !m
  }
  return
}

// -----

!m = !nd.tensor<2x2xf32>

// CHECK-LABEL: func @elementwise_work_is_left_to_fuse
// CHECK-NOT: rt.call
func.func @elementwise_work_is_left_to_fuse(%x: !m, %first: i64, %last: i64, %step: i64) -> !m {
  %result = scf.for %i = %first to %last step %step iter_args(%state = %x) -> !m : i64 {
    %same = nd.map tanh(%x) : (!m) -> !m
    %next = nd.map add(%state, %same) : (!m, !m) -> !m
    scf.yield %next : !m
  }
  return %result : !m
}
