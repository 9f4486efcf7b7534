// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v3 --nd-to-linalg | FileCheck %s --check-prefix=LLVM
// RUN: quench-opt %s --kernel-set-target=cpu=aarch64 --nd-to-linalg | FileCheck %s --check-prefix=LLVM
// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v2,x86-64-v4 --nd-to-linalg | FileCheck %s --check-prefix=OWN

// LLVM converts f16 if all the CPUs have instructions for it.

// LLVM: arith.extf {{.*}} : f16 to f32
// LLVM: arith.truncf {{.*}} : f32 to f16
// OWN: kernel.stage
// OWN-NOT: f16
// OWN: linalg.yield
func.func @halves(%x: !nd.tensor<8xf16>) -> !nd.tensor<8xf16> {
  %y = nd.map sqrt(%x) : (!nd.tensor<8xf16>) -> !nd.tensor<8xf16>
  return %y : !nd.tensor<8xf16>
}
