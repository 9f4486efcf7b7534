// RUN: quench-opt %s --nd-check-copied-views --split-input-file --verify-diagnostics | FileCheck %s

!t = !nd.tensor<3xf32>

// CHECK-LABEL: func @source_written_after_the_last_use
// CHECK-NOT: nd.copied_view
func.func @source_written_after_the_last_use(%x: !t) -> !t {
  %values = nd.map neg(%x) : (!t) -> !t
  %view = nd.map like(%x, %values) {nd.copied_view} : (!t, !t) -> !t
  %y = nd.map exp(%view) : (!t) -> !t
  nd.copy %x = %values : !t, !t
  return %y : !t
}

// -----

!t = !nd.tensor<3xf32>

func.func @source_written_before_the_last_use(%x: !t) -> !t {
  %values = nd.map neg(%x) : (!t) -> !t
  // expected-error @below {{is written in place}}
  // expected-note @below {{use conj_physical}}
  %view = nd.map like(%x, %values) {nd.copied_view} : (!t, !t) -> !t
  nd.copy %x = %values : !t, !t
  %y = nd.map exp(%view) : (!t) -> !t
  return %y : !t
}

// -----

!t = !nd.tensor<3xf32>

func.func @view_written(%x: !t) {
  %values = nd.map neg(%x) : (!t) -> !t
  // expected-error @below {{is written in place}}
  // expected-note @below {{use conj_physical}}
  %view = nd.map like(%x, %values) {nd.copied_view} : (!t, !t) -> !t
  nd.copy %view = %values : !t, !t
  return
}
