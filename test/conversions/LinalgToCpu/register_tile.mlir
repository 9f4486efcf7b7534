// RUN: quench-opt %s --nd-to-linalg=cpu=x86-64-v3 --linalg-to-cpu=cpu=x86-64-v3 \
// RUN:   | FileCheck %s --check-prefix=AVX2
// RUN: quench-opt %s --nd-to-linalg=cpu=x86-64-v4 --linalg-to-cpu=cpu=x86-64-v4 \
// RUN:   | FileCheck %s --check-prefix=AVX512

// The tile is 6 rows of 2 or of 4 vectors, by the target's registers. The loop takes four steps at
// once, and carries the places to read and to prefetch too.

// AVX2: %{{.*}}:14 = scf.for
// AVX2-COUNT-48: vector.fma {{.*}} : vector<8xf32>
// AVX2-NOT: vector.fma

// AVX512: %{{.*}}:26 = scf.for
// AVX512-COUNT-96: vector.fma {{.*}} : vector<16xf32>
// AVX512-NOT: vector.fma
func.func @product(%x: !nd.tensor<60x32xf32>, %y: !nd.tensor<32x128xf32>) -> !nd.tensor<60x128xf32> {
  %z = nd.contract %x, %y batch 0
      : (!nd.tensor<60x32xf32>, !nd.tensor<32x128xf32>) -> !nd.tensor<60x128xf32>
  return %z : !nd.tensor<60x128xf32>
}
