// RUN: quench-opt %s --rt-drop-repeated-checks | FileCheck %s

// CHECK-LABEL: @repeated
// CHECK: rt.raise "first"
// CHECK-NOT: rt.raise
// CHECK: rt.raise "other"
// CHECK-NOT: rt.raise
func.func @repeated(%bad: i1, %other: i1, %text: !rt.object) {
  scf.if %bad {
    rt.raise "first"(%text)
  }
  scf.if %bad {
    rt.raise "second"(%text)
  }
  scf.if %other {
    scf.if %bad {
      rt.raise "nested"(%text)
    }
    rt.raise "other"(%text)
  }
  return
}

// A check on one path says nothing of the others, and neither does a branch that may not raise.
// CHECK-LABEL: @conditional
// CHECK-COUNT-3: rt.raise
func.func @conditional(%bad: i1, %taken: i1, %text: !rt.object) {
  scf.if %taken {
    scf.if %bad {
      rt.raise "first"(%text)
    }
  }
  scf.if %bad {
    rt.raise "second"(%text)
  }
  scf.if %taken {
    rt.raise "third"(%text)
  }
  return
}
