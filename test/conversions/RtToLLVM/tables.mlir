// RUN: quench-opt %s --rt-to-llvm | FileCheck %s

// Equal constants lie once among the weights, and the runtime finds each method in a table.

// CHECK: rt.weights = [dense<1.{{0+}}e+00> : tensor<2xf32>]
// CHECK-DAG: "f32[B,9]\00"
// CHECK-DAG: "encode\00"
// CHECK-DAG: llvm.mlir.addressof @method.encode
// CHECK: llvm.mlir.global external hidden constant @quench_model
module attributes {rt.state_slots = 0, rt.state_layout = "", rt.methods = [
    #rt.method<"encode" = @method.encode(<name = "x", spelling = "f32[B,9]">)>]} {
  func.func @initialize() -> !rt.any {
    %weight = nd.constant(dense<1.0> : tensor<2xf32>) : !nd.tensor<2xf32>
    %none = rt.box as none
    return %none : !rt.any
  }

  func.func @method.encode(%x: !rt.any) -> !rt.any {
    %weight = nd.constant(dense<1.0> : tensor<2xf32>) : !nd.tensor<2xf32>
    return %x : !rt.any
  }
}
