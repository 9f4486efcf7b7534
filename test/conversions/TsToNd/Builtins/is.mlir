// RUN: quench-opt %s --ts-to-nd="inputs=f32[N],Optional[int]" --canonicalize --cse | FileCheck %s

// Only a value that may or may not be None is tested at run time.

// CHECK-LABEL: func @method.forward
// CHECK-SAME: %[[OPTIONAL:[a-z0-9]*]]: !rt.any)
// CHECK-NEXT: %[[TEST:.*]] = rt.is %[[OPTIONAL]], none
// CHECK-NEXT: rt.box %[[TEST]]
func.func @forward(%x: !ts.union<!ts.tensor, none>, %n: !ts.union<i64, none>) -> i1 {
  %none = ts.constant(unit) : none
  %known = ts.call "aten::__is__"(%x, %none) : (!ts.union<!ts.tensor, none>, none) -> i1
  %open = ts.call "aten::__is__"(%n, %none) : (!ts.union<i64, none>, none) -> i1
  %either = ts.call "aten::__or__.bool"(%known, %open) : (i1, i1) -> i1
  ts.yield %either : i1
}
