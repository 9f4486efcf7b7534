// RUN: quench-opt %s --check-stage=stage=ts --split-input-file --verify-diagnostics

func.func @only_ts() -> i64 {
  %one = ts.constant(1) : i64
  ts.yield %one : i64
}

// -----

func.func @arithmetic() -> i64 {
  // expected-error @below {{must not remain at the end of stage `ts`}}
  %one = arith.constant 1 : i64
  ts.yield %one : i64
}
