// RUN: quench-opt %s --gpu-to-nvvm | FileCheck %s

gpu.module @grids {
  // CHECK-LABEL: llvm.func @narrow
  // CHECK: %[[THREAD:.*]] = nvvm.read.ptx.sreg.tid.x
  // CHECK: llvm.mul %[[THREAD]], %[[THREAD]] : i32
  // CHECK: llvm.call @sin(
  gpu.func @narrow(%x: f64) kernel attributes {kernel.narrow} {
    %thread = gpu.thread_id x
    %square = arith.muli %thread, %thread : index
    %y = math.sin %x : f64
    gpu.return
  }

  // CHECK-LABEL: llvm.func @wide
  // CHECK: llvm.mul {{.*}} : i64
  gpu.func @wide() kernel {
    %thread = gpu.thread_id x
    %square = arith.muli %thread, %thread : index
    gpu.return
  }
}
