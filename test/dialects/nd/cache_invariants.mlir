// RUN: quench-opt %s --nd-cache-invariants --canonicalize | FileCheck %s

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
