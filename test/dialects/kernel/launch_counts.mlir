// RUN: quench-opt %s --split-input-file --ts-to-nd="inputs=f32[B,3,T,64],f32[64]" --nd-pipeline \
// RUN:   --cpu-pipeline | FileCheck %s

// Through the whole pipeline, each of these is one launch.

// Softmax.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
func.func @forward(%x: !t, %w: !t) -> !t {
  %last = ts.constant(-1 : i64) : i64
  %none = ts.constant(unit) : none
  %y = ts.call "aten::softmax.int"(%x, %last, %none) : (!t, i64, none) -> !t
  ts.yield %y : !t
}

// -----

// Softmax across the channels.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
func.func @forward(%x: !t, %w: !t) -> !t {
  %none = ts.constant(unit) : none
  %one = ts.constant(1 : i64) : i64
  %y = ts.call "aten::softmax.int"(%x, %one, %none) : (!t, i64, none) -> !t
  ts.yield %y : !t
}

// -----

// Softmax, spelt out.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
!ints = !ts.list<i64>
func.func @forward(%x: !t, %w: !t) -> !t {
  %none = ts.constant(unit) : none
  %lasts = ts.constant([-1]) : !ints
  %true = ts.constant(true) : i1
  %one = ts.constant(1 : i64) : i64
  %peak = ts.call "aten::amax"(%x, %lasts, %true) : (!t, !ints, i1) -> !t
  %shifted = ts.call "aten::sub.Tensor"(%x, %peak, %one) : (!t, !t, i64) -> !t
  %weights = ts.call "aten::exp"(%shifted) : (!t) -> !t
  %total = ts.call "aten::sum.dim_IntList"(%weights, %lasts, %true, %none) : (!t, !ints, i1, none) -> !t
  %y = ts.call "aten::div.Tensor"(%weights, %total) : (!t, !t) -> !t
  ts.yield %y : !t
}

// -----

// Layer norm.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
!ints = !ts.list<i64>
func.func @forward(%x: !t, %w: !t) -> !t {
  %true = ts.constant(true) : i1
  %eps = ts.constant(1.0e-5 : f64) : f64
  %sizes = ts.constant([64]) : !ints
  %y = ts.call "aten::layer_norm"(%x, %sizes, %w, %w, %eps, %true) : (!t, !ints, !t, !t, f64, i1) -> !t
  ts.yield %y : !t
}

// -----

// Layer norm, spelt out.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
!ints = !ts.list<i64>
func.func @forward(%x: !t, %w: !t) -> !t {
  %none = ts.constant(unit) : none
  %lasts = ts.constant([-1]) : !ints
  %true = ts.constant(true) : i1
  %one = ts.constant(1 : i64) : i64
  %eps = ts.constant(1.0e-5 : f64) : f64
  %mean = ts.call "aten::mean.dim"(%x, %lasts, %true, %none) : (!t, !ints, i1, none) -> !t
  %centred = ts.call "aten::sub.Tensor"(%x, %mean, %one) : (!t, !t, i64) -> !t
  %squares = ts.call "aten::mul.Tensor"(%centred, %centred) : (!t, !t) -> !t
  %power = ts.call "aten::mean.dim"(%squares, %lasts, %true, %none) : (!t, !ints, i1, none) -> !t
  %safe = ts.call "aten::add.Scalar"(%power, %eps, %one) : (!t, f64, i64) -> !t
  %scale = ts.call "aten::rsqrt"(%safe) : (!t) -> !t
  %unit = ts.call "aten::mul.Tensor"(%centred, %scale) : (!t, !t) -> !t
  %y = ts.call "aten::mul.Tensor"(%unit, %w) : (!t, !t) -> !t
  ts.yield %y : !t
}

// -----

// RMS norm.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
!ints = !ts.list<i64>
func.func @forward(%x: !t, %w: !t) -> !t {
  %eps = ts.constant(1.0e-5 : f64) : f64
  %sizes = ts.constant([64]) : !ints
  %y = ts.call "aten::rms_norm"(%x, %sizes, %w, %eps) : (!t, !ints, !t, f64) -> !t
  ts.yield %y : !t
}

// -----

// RMS norm, spelt out.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
!ints = !ts.list<i64>
func.func @forward(%x: !t, %w: !t) -> !t {
  %none = ts.constant(unit) : none
  %lasts = ts.constant([-1]) : !ints
  %true = ts.constant(true) : i1
  %one = ts.constant(1 : i64) : i64
  %eps = ts.constant(1.0e-5 : f64) : f64
  %squares = ts.call "aten::mul.Tensor"(%x, %x) : (!t, !t) -> !t
  %power = ts.call "aten::mean.dim"(%squares, %lasts, %true, %none) : (!t, !ints, i1, none) -> !t
  %safe = ts.call "aten::add.Scalar"(%power, %eps, %one) : (!t, f64, i64) -> !t
  %scale = ts.call "aten::rsqrt"(%safe) : (!t) -> !t
  %unit = ts.call "aten::mul.Tensor"(%x, %scale) : (!t, !t) -> !t
  %y = ts.call "aten::mul.Tensor"(%unit, %w) : (!t, !t) -> !t
  ts.yield %y : !t
}

// -----

// A padded convolution, whose filters are computed at compile time.
// CHECK-LABEL: llvm.func internal @method.forward
// CHECK: llvm.call @quench_rt_launch
// CHECK-NOT: llvm.call @quench_rt_launch
!t = !ts.tensor
!ints = !ts.list<i64>
func.func @forward(%x: !t, %w: !t) -> !t {
  %none = ts.constant(unit) : none
  %one = ts.constant(1 : i64) : i64
  %ones = ts.constant([1, 1]) : !ints
  %shape = ts.constant([8, 3, 3, 3]) : !ints
  %filled = ts.call "aten::ones"(%shape, %none, %none, %none, %none) : (!ints, none, none, none, none) -> !t
  %filters = ts.call "aten::exp"(%filled) : (!t) -> !t
  %y = ts.call "aten::conv2d"(%x, %filters, %none, %ones, %ones, %ones, %one) : (!t, !t, none, !ints, !ints, !ints, i64) -> !t
  ts.yield %y : !t
}
