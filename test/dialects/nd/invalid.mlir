// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @mixed(%a: !nd.tensor<3xf32>, %b: !nd.tensor<3xf64>) {
  // expected-error @below {{mixes dtypes}}
  %0 = nd.map add(%a, %b) : (!nd.tensor<3xf32>, !nd.tensor<3xf64>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @missing_size(%a: !nd.tensor<?xf32>) {
  // expected-error @below {{needs 1 sizes}}
  %0 = nd.map neg(%a) : (!nd.tensor<?xf32>) -> !nd.tensor<?xf32>
  return
}

// -----

func.func @integer_exponential(%a: !nd.tensor<3xi64>) {
  // expected-error @below {{exp is not defined on 'i64'}}
  %0 = nd.map exp(%a) : (!nd.tensor<3xi64>) -> !nd.tensor<3xi64>
  return
}

// -----

func.func @uneven_branch(%condition: i1) {
  // expected-error @below {{must yield 1 values}}
  %0 = ts.if %condition -> i1 {
    ts.yield %condition : i1
  } else {
    ts.yield
  }
  ts.yield
}
