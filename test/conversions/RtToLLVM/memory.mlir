// RUN: quench-opt %s --rt-to-llvm --cse | FileCheck %s

!t = !nd.tensor<?xf32>

// The caller's memory is marked as written, by an inline store before the element's.

// CHECK-LABEL: llvm.func internal @store_to_an_argument
// CHECK-NOT: llvm.call
// CHECK: llvm.store %{{.*}} : i8, !llvm.ptr
// CHECK: %[[ELEMENT:.*]] = llvm.getelementptr {{.*}} !llvm.array<4 x i8>
// CHECK-NEXT: llvm.store %{{.*}}, %[[ELEMENT]] : f32
func.func @store_to_an_argument(%box: !rt.any) -> !rt.any {
  %x = rt.unbox %box : !t
  %offset = arith.constant 2 : i64
  %value = arith.constant 1.0 : f32
  rt.store %x + %offset = %value : !t, f32
  return %box : !rt.any
}

// CHECK-LABEL: llvm.func internal @store_to_new_memory
// CHECK: llvm.call @quench_rt_allocate
// CHECK-NOT: llvm.store %{{.*}} : i8, !llvm.ptr
// CHECK: llvm.store %{{.*}} : f32
func.func @store_to_new_memory() -> !rt.any {
  %one = arith.constant 1 : i64
  %x = rt.allocate [%one] strides [%one] : !t
  %offset = arith.constant 0 : i64
  %value = arith.constant 1.0 : f32
  rt.store %x + %offset = %value : !t, f32
  %box = rt.box %x : !t as tensor<f32, 1>
  return %box : !rt.any
}
