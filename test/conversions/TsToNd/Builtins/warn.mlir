// RUN: quench-opt %s --ts-to-nd="inputs=bool" --canonicalize --cse | FileCheck %s

// A warning is given at run time, on its own path.

// CHECK-LABEL: func @method.forward
// CHECK: scf.if
// CHECK: rt.string "slow path"
// CHECK: rt.call "warn"
func.func @forward(%slow: i1) -> i1 {
  %message = ts.constant("slow path") : !ts.str
  %level = ts.constant(2 : i64) : i64
  ts.if %slow {
    ts.call "aten::warn"(%message, %level) : (!ts.str, i64) -> ()
    ts.yield
  } else {
    ts.yield
  }
  ts.yield %slow : i1
}
