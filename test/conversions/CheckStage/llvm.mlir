// RUN: quench-opt %s --check-stage=stage=llvm --split-input-file --verify-diagnostics

llvm.func @a_cast(%count: i64) {
  // expected-error @below {{must not remain at the end of stage `llvm`}}
  %index = builtin.unrealized_conversion_cast %count : i64 to index
  llvm.return
}

// -----

gpu.module @grids {
  llvm.func @on_the_gpu() {
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    llvm.return
  }
}

llvm.func @on_the_host() {
  // expected-error @below {{must not remain}}
  %thread = nvvm.read.ptx.sreg.tid.x : i32
  llvm.return
}
