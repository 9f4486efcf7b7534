// RUN: quench-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{must be a vector}}
ts.storage @data = dense<0.0> : tensor<2x2xf32>

// -----

// expected-error @below {{refers to "forward", which is no function}}
ts.class @Net fields [] methods {forward = @forward}

// -----

// expected-error @below {{has no method for the hook "log"}}
ts.class @Net fields [] methods {} hooks ["log"]

// -----

// expected-error @below {{needs a type for each field}}
ts.class @Pair fields ["a", "b"] methods {} spelling "Pair" field_types [i64]

// -----

// expected-error @below {{needs a spelling}}
ts.class @Color fields ["name", "value"] methods {} members []

// -----

// expected-error @below {{refers to "red", which is no ts.global}}
ts.class @Color fields ["name", "value"] methods {} spelling "Color" members [@red]

// -----

// expected-error @below {{must be an object, a list or a dictionary}}
ts.global @count : i64 = [1]

// -----

// expected-error @below {{needs a value for each key}}
ts.global @table : !ts.dict<i64, i64> = [1]

// -----

// expected-error @below {{refers to "Net", which is no ts.class}}
ts.global @self : !ts.object<"Net"> = []

// -----

ts.class @Net fields ["weight"] methods {}
// expected-error @below {{needs a value for each field of its class}}
ts.global @self : !ts.object<"Net"> = []

// -----

func.func @tensor_without_a_storage() {
  // expected-error @below {{refers to "data", which is no ts.storage}}
  %0 = ts.constant([#ts.tensor<@data + 0, sizes [2], strides [1]>]) : !ts.list<!ts.tensor>
  ts.yield
}

// -----

// expected-error @below {{needs a stride for each size}}
#weight = #ts.tensor<@data + 0, sizes [2, 2], strides [1]>

// -----

func.func @type_as_a_constant() {
  // expected-error @below {{which is no constant of TorchScript}}
  %0 = ts.constant(i64) : !ts.any
  ts.yield
}

// -----

func.func @foreign_type() {
  // expected-error @below {{must be TorchScript value}}
  %0 = ts.uninitialized : f32
  ts.yield
}

// -----

func.func @short_tuple(%n: i64) {
  // expected-error @below {{cannot make 'tuple<i64, i64>' of 1 items}}
  %0 = ts.build(%n) : (i64) -> tuple<i64, i64>
  ts.yield
}

// -----

func.func @key_without_a_value(%n: i64) {
  // expected-error @below {{of 1 items}}
  %0 = ts.build(%n) : (i64) -> !ts.dict<i64, i64>
  ts.yield
}

// -----

func.func @unpack_of_a_number(%n: i64) {
  // expected-error @below {{must be tuple or list}}
  %0 = ts.unpack %n : (i64) -> i64
  ts.yield
}

// -----

func.func @unpack_of_too_few(%pair: tuple<i64, i64>) {
  // expected-error @below {{must give 2 items}}
  %0 = ts.unpack %pair : (tuple<i64, i64>) -> i64
  ts.yield
}

// -----

func.func @field_of_a_number(%n: i64) {
  // expected-error @below {{must be object}}
  %0 = ts.get_attr %n["real"] : i64 -> i64
  ts.yield
}

// -----

func.func @write_to_a_number(%n: i64) {
  // expected-error @below {{must be object}}
  ts.set_attr %n["real"] = %n : i64, i64
  ts.yield
}

// -----

func.func @cast_to_a_foreign_type(%n: i64) {
  // expected-error @below {{must be TorchScript value}}
  %0 = ts.cast %n : i64 to i32
  ts.yield
}

// -----

func.func @test_for_a_value(%n: i64) {
  // expected-error @below {{type array attribute}}
  %0 = ts.isinstance %n, [3] : i64
  ts.yield
}

// -----

func.func @too_many_keywords(%n: i64) {
  // expected-error @below {{has more keywords than arguments}}
  ts.call "onnx::Concat"(%n) {keywords = ["a", "b"]} : (i64) -> ()
  ts.yield
}

// -----

func.func @method_of_nothing() {
  // expected-error @below {{needs an object to call}}
  ts.call_method "forward"() : () -> ()
  ts.yield
}

// -----

func.func @with_of_another_method(%x: !ts.any) {
  // expected-error @below {{must call __enter__ or __exit__}}
  ts.call_method "forward"(%x) {with} : (!ts.any) -> ()
  ts.yield
}

// -----

func.func @missing_function() {
  // expected-error @below {{refers to "other", which is no function}}
  ts.invoke @other() : () -> ()
  ts.yield
}

// -----

func.func @too_few_arguments(%n: i64) {
  // expected-error @below {{must pass 1 arguments}}
  ts.invoke @too_few_arguments() : () -> ()
  ts.yield
}

// -----

func.func @too_many_results() {
  // expected-error @below {{must give 0 results}}
  %0 = ts.invoke @too_many_results() : () -> i64
  ts.yield
}

// -----

func.func @raise_of_a_number(%n: i64) {
  // expected-error @below {{must be string of bytes}}
  ts.raise "ValueError"(%n) : i64
  ts.yield
}

// -----

func.func @uneven_branch(%c: i1) {
  // expected-error @below {{must yield 1 values}}
  %0 = ts.if %c -> i1 {
    ts.yield %c : i1
  } else {
    ts.yield
  }
  ts.yield
}

// -----

func.func @loop_drops_a_value(%n: i64, %c: i1) {
  // expected-error @below {{must carry 1 values}}
  %0 = ts.loop %n while %c (%n) : (i64) -> i64 {
  ^body(%i: i64):
    ts.yield %c, %n : i1, i64
  }
  ts.yield
}

// -----

func.func @loop_without_a_condition(%n: i64, %c: i1) {
  // expected-error @below {{yield a condition first}}
  ts.loop %n while %c () : () -> () {
  ^body(%i: i64):
    ts.yield %i : i64
  }
  ts.yield
}

// -----

func.func @no_result() -> i64 {
  // expected-error @below {{must give the function's 1 results}}
  ts.yield
}

// -----

// expected-error @below {{"ts.root" must name a ts.global}}
module attributes {ts.root = @self} {}

// -----

// expected-error @below {{"ts.debug" must be a unit on a module}}
module attributes {ts.debug = "yes"} {}

// -----

// expected-error @below {{"ts.name" must be a string}}
func.func private @unnamed(i64 {ts.name = 1})
