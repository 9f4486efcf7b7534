// RUN: quench-opt %s --nd-to-linalg=cpu=cascadelake --linalg-to-cpu=cpu=cascadelake \
// RUN:   | FileCheck %s --check-prefix=VNNI
// RUN: quench-opt %s --nd-to-linalg=cpu=x86-64-v3 --linalg-to-cpu=cpu=x86-64-v3 \
// RUN:   | FileCheck %s --check-prefix=PAIRS
// RUN: quench-opt %s --nd-to-linalg=cpu=aarch64 --linalg-to-cpu=cpu=aarch64 \
// RUN:   | FileCheck %s --check-prefix=PORTABLE

// A step adds four products to each sum, in as few instructions as the target allows.

// VNNI: "llvm.x86.avx512.vpdpbusd.512"
// PAIRS: "llvm.x86.avx2.pmadd.wd"
// PORTABLE-NOT: llvm.call_intrinsic
// PORTABLE: arith.muli {{.*}} : vector<8xi16>
func.func @product(%x: !nd.tensor<9x32xui8>, %y: !nd.tensor<32x70xi8>) -> !nd.tensor<9x70xi32> {
  %z = nd.contract %x, %y batch 0
      : (!nd.tensor<9x32xui8>, !nd.tensor<32x70xi8>) -> !nd.tensor<9x70xi32>
  return %z : !nd.tensor<9x70xi32>
}
