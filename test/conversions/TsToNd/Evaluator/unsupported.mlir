// RUN: quench-opt %s --ts-to-nd="inputs=f32[N]" --verify-diagnostics

// Every missing operator is named, also one that depends on the result of another.

func.func @forward(%x: !ts.tensor) -> !ts.tensor {
  // expected-note @below {{--ops}}
  // expected-error @below {{no definition of operator mylib::warp}}
  %warped = ts.call "mylib::warp"(%x) : (!ts.tensor) -> !ts.tensor
  %negated = ts.call "aten::neg"(%warped) : (!ts.tensor) -> !ts.tensor
  %positive = ts.call "aten::Bool.Tensor"(%negated) : (!ts.tensor) -> i1
  ts.if %positive {
    // expected-note @below {{--ops}}
    // expected-error @below {{no definition of operator mylib::blur}}
    ts.call "mylib::blur"(%negated) : (!ts.tensor) -> ()
    ts.yield
  } else {
    ts.yield
  }
  ts.yield %negated : !ts.tensor
}
