// RUN: quench-opt %s --kernel-choose-encodings | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: quench-opt %s --kernel-set-target=cpu=x86-64-v4 --kernel-choose-encodings=bf16 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: quench-opt %s --kernel-set-target=cpu=znver4 --kernel-choose-encodings=bf16 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ROUNDED
// RUN: quench-opt %s --kernel-choose-encodings=bits=4 | FileCheck %s --check-prefixes=CHECK,INT4

!wide = !nd.tensor<2x2xf32>
!narrow = !nd.tensor<2x2xbf16>

// EXACT: nd.contract {{.*}} batch 0 :
// EXACT: nd.contract {{.*}}encoding<bf16>
// EXACT: nd.contract {{.*}}encoding<bf16_factors>
// ROUNDED-COUNT-3: nd.contract {{.*}}encoding<bf16_factors>
// INT4-COUNT-3: nd.contract {{.*}}encoding<int4>
// CHECK: nd.contract %arg0, %arg0 batch 0 :
func.func @layers(%x: !wide, %h: !narrow) -> (!wide, !wide, !wide, !wide) {
  %w = nd.constant(dense<1.0> : tensor<2x2xf32>) : !wide
  %saved = nd.constant(dense<1.0> : tensor<2x2xbf16>) : !narrow
  %v = nd.map cast(%saved) : (!narrow) -> !wide
  %y = nd.map cast(%h) : (!narrow) -> !wide
  %a = nd.contract %x, %w batch 0 : (!wide, !wide) -> !wide
  %b = nd.contract %x, %v batch 0 : (!wide, !wide) -> !wide
  %c = nd.contract %y, %v batch 0 : (!wide, !wide) -> !wide
  %d = nd.contract %x, %x batch 0 : (!wide, !wide) -> !wide
  return %a, %b, %c, %d : !wide, !wide, !wide, !wide
}
