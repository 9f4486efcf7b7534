// RUN: quench-opt %s --nd-to-tensors --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=rt. --implicit-check-not=@initialize

// A method loses its boxes and gets its own name. A raise becomes an assertion.

// CHECK: func @forward(%[[X:.*]]: tensor<3xf32>, %[[FAILS:.*]]: i1) -> tensor<3xf32>
// CHECK: scf.if %[[FAILS]]
// CHECK-NEXT: cf.assert %false, "out of range"
// CHECK: return %[[X]]
module attributes {rt.methods = [#rt.method<"forward" = @method.forward(
    <name = "x", spelling = "f32[3]">, <name = "fails", spelling = "bool">)>]} {
  func.func @initialize() {
    return
  }

  func.func @method.forward(%first: !rt.any, %second: !rt.any) -> !rt.any {
    %x = rt.unbox %first : !nd.tensor<3xf32>
    %fails = rt.unbox %second : i1
    scf.if %fails {
      %message = rt.string "out of range"
      rt.raise ""(%message)
    }
    %result = rt.box %x : !nd.tensor<3xf32> as tensor<f32, 1>
    return %result : !rt.any
  }
}
