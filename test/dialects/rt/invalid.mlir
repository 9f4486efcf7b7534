// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @placeholder_for_a_number() {
  // expected-error @below {{must be tensor, object or box}}
  %0 = rt.placeholder : i64
  return
}

// -----

func.func @box_of_another_kind(%v: f64) {
  // expected-error @below {{does not fit 'f64'}}
  %0 = rt.box %v : f64 as int
  return
}

// -----

func.func @box_of_another_rank(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{does not fit '!nd.tensor<3xf32>'}}
  %0 = rt.box %a : !nd.tensor<3xf32> as tensor<f32, 2>
  return
}

// -----

func.func @box_without_its_value() {
  // expected-error @below {{needs a value for a list}}
  %0 = rt.box as list
  return
}

// -----

func.func @box_of_no_kind() {
  // expected-error @below {{has the unknown kind 'set'}}
  %0 = rt.box as set
  return
}

// -----

func.func @unbox_to_a_narrow_number(%b: !rt.any) {
  // expected-error @below {{must be number, tensor or object}}
  %0 = rt.unbox %b : f32
  return
}

// -----

func.func @test_for_no_kind(%b: !rt.any) {
  // expected-error @below {{has the unknown kind 7}}
  %0 = "rt.is"(%b) <{kind = 7 : i32, detail = 0 : i32}> : (!rt.any) -> i1
  return
}

// -----

func.func @test_for_no_dtype(%b: !rt.any) {
  // expected-error @below {{has a detail that names no dtype}}
  %0 = "rt.is"(%b) <{kind = 8 : i32, detail = 8 : i32}> : (!rt.any) -> i1
  return
}

// -----

func.func @string_as_a_box() {
  // expected-error @below {{must be string, list, tuple}}
  %0 = "rt.string"() <{text = ""}> : () -> !rt.any
  return
}

// -----

func.func @call_of_no_service(%b: !rt.any) {
  // expected-error @below {{calls 'lenght', which Services.cpp does not list}}
  rt.call "lenght"(%b)
  return
}

// -----

func.func @call_lacks_an_argument(%b: !rt.any) {
  // expected-error @below {{must pass 'append' 2 arguments}}
  rt.call "append"(%b)
  return
}

// -----

func.func @raise_of_a_box(%b: !rt.any) {
  // expected-error @below {{must be string, list, tuple}}
  "rt.raise"(%b) <{exception = ""}> : (!rt.any) -> ()
  return
}

// -----

module attributes {rt.state_slots = 2} {
  // expected-error @below {{uses slot 2, which the state lacks}}
  %0 = rt.get_state 2
}

// -----

func.func @negative_slot(%b: !rt.any) {
  // expected-error @below {{uses slot -1}}
  rt.set_state -1 = %b
  return
}

// -----

func.func @allocation_of_another_rank(%n: i64) {
  // expected-error @below {{needs a size and a stride for each dimension}}
  %0 = rt.allocate [%n] strides [%n] : !nd.tensor<?x?xf32>
  return
}

// -----

func.func @alias_converts(%a: !nd.tensor<3xf32>, %n: i64) {
  // expected-error @below {{cannot change the dtype}}
  %0 = rt.alias %a + %n [] strides [] : !nd.tensor<3xf32> to !nd.tensor<i32>
  return
}

// -----

func.func @alias_of_another_rank(%a: !nd.tensor<3xf32>, %n: i64) {
  // expected-error @below {{needs a size and a stride for each dimension}}
  %0 = rt.alias %a + %n [] strides [] : !nd.tensor<3xf32> to !nd.tensor<3xf32>
  return
}

// -----

func.func @load_of_one_bit(%a: !nd.tensor<3xi1>, %n: i64) {
  // expected-error @below {{must move 8 bits}}
  %0 = rt.load %a + %n : !nd.tensor<3xi1> -> i1
  return
}

// -----

func.func @store_of_too_many_bits(%a: !nd.tensor<3xf32>, %n: i64) {
  // expected-error @below {{must move 32 bits}}
  rt.store %a + %n = %n : !nd.tensor<3xf32>, i64
  return
}

// -----

func.func @retain_of_a_number(%n: i64) {
  // expected-error @below {{must be tensor, object or box}}
  rt.retain %n : i64
  return
}

// -----

func.func @release_of_a_number(%n: i64) {
  // expected-error @below {{must be tensor, object or box}}
  rt.release %n : i64
  return
}

// -----

func.func @check_holds_a_number(%n: i64) {
  // expected-error @below {{must be variadic of tensor, object or box}}
  rt.check holding %n : i64
  return
}

// -----

// expected-error @below {{"rt.state_slot" is not declared by its dialect}}
module attributes {rt.state_slot = 1} {}

// -----

// expected-error @below {{"rt.methods" must be an array of #rt.method}}
module attributes {rt.methods = [{name = "forward"}]} {}

// -----

// expected-error @below {{method "forward" has no function}}
module attributes {rt.methods = [#rt.method<"forward" = @forward>]} {}

// -----

module attributes {rt.methods = [#rt.method<"forward" = @forward>]} {
  // expected-error @below {{takes a box for each of its parameters}}
  func.func private @forward(!rt.any) -> !rt.any
}

// -----

// expected-error @below {{parameter "x" has no type}}
#x = #rt.parameter<name = "x", spelling = "f33[2]">
