// RUN: quench-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{'i4' is no dtype}}
func.func private @no_dtype(!nd.tensor<3xi4>)

// -----

func.func @empty_lacks_a_size() {
  // expected-error @below {{needs 1 sizes}}
  %0 = nd.empty : () -> !nd.tensor<?xf32>
  return
}

// -----

func.func @fill_with_a_narrow_number(%v: f32) {
  // expected-error @below {{must be bool, int or float}}
  %0 = nd.fill %v : (f32) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @iota_of_floats() {
  // expected-error @below {{gives a vector of i64}}
  %0 = nd.iota : () -> !nd.tensor<3xf32>
  return
}

// -----

func.func @map_lacks_an_input(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{takes 2 inputs}}
  %0 = nd.map add(%a) : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @map_mixes_dtypes(%a: !nd.tensor<3xf32>, %b: !nd.tensor<3xf64>) {
  // expected-error @below {{mixes dtypes}}
  %0 = nd.map add(%a, %b) : (!nd.tensor<3xf32>, !nd.tensor<3xf64>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @map_mixes_sizes(%a: !nd.tensor<3xf32>, %b: !nd.tensor<1xf32>) {
  // expected-error @below {{mixes '!nd.tensor<1xf32>' with '!nd.tensor<3xf32>'}}
  %0 = nd.map add(%a, %b) : (!nd.tensor<3xf32>, !nd.tensor<1xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @fma_mixes_its_first_dtype(%a: !nd.tensor<f64>, %b: !nd.tensor<f32>, %c: !nd.tensor<f32>) {
  // expected-error @below {{mixes dtypes}}
  %0 = nd.map fma(%a, %b, %c)
      : (!nd.tensor<f64>, !nd.tensor<f32>, !nd.tensor<f32>) -> !nd.tensor<f32>
  return
}

// -----

func.func @select_by_floats(%a: !nd.tensor<f32>, %b: !nd.tensor<f32>, %c: !nd.tensor<f32>) {
  // expected-error @below {{needs a condition of i1}}
  %0 = nd.map select(%a, %b, %c)
      : (!nd.tensor<f32>, !nd.tensor<f32>, !nd.tensor<f32>) -> !nd.tensor<f32>
  return
}

// -----

func.func @integer_exponential(%a: !nd.tensor<3xi64>) {
  // expected-error @below {{exp is not defined on 'i64'}}
  %0 = nd.map exp(%a) : (!nd.tensor<3xi64>) -> !nd.tensor<3xi64>
  return
}

// -----

func.func @comparison_gives_floats(%a: !nd.tensor<3xf32>, %b: !nd.tensor<3xf32>) {
  // expected-error @below {{lt of 'f32' gives 'i1'}}
  %0 = nd.map lt(%a, %b) : (!nd.tensor<3xf32>, !nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @rule_without_models(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{has a stride rule, but is no `like`}}
  %0 = nd.map neg(%a) rule preserve : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @mark_on_another_function(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{"nd.apart" must be a unit on a `like`}}
  %0 = nd.map neg(%a) {nd.apart} : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @undeclared_mark(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{"nd.aprat" is not declared by its dialect}}
  %0 = nd.map neg(%a) {nd.aprat} : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @gather_lacks_an_index(%a: !nd.tensor<3x4xf32>, %i: !nd.tensor<5xi64>) {
  // expected-error @below {{needs an index for each dimension}}
  %0 = nd.gather %a[%i] : (!nd.tensor<3x4xf32>, !nd.tensor<5xi64>) -> !nd.tensor<5xf32>
  return
}

// -----

func.func @gather_by_floats(%a: !nd.tensor<3xf32>, %i: !nd.tensor<5xf32>) {
  // expected-error @below {{must be variadic of tensor of 32-bit signless integer or 64-bit}}
  %0 = nd.gather %a[%i] : (!nd.tensor<3xf32>, !nd.tensor<5xf32>) -> !nd.tensor<5xf32>
  return
}

// -----

func.func @gather_converts(%a: !nd.tensor<3xf32>, %i: !nd.tensor<5xi64>) {
  // expected-error @below {{have same element type}}
  %0 = nd.gather %a[%i] : (!nd.tensor<3xf32>, !nd.tensor<5xi64>) -> !nd.tensor<5xf64>
  return
}

// -----

func.func @gather_of_other_sizes(%a: !nd.tensor<3xf32>, %i: !nd.tensor<5xi64>) {
  // expected-error @below {{mixes '!nd.tensor<5xi64>' with '!nd.tensor<3xf32>'}}
  %0 = nd.gather %a[%i] : (!nd.tensor<3xf32>, !nd.tensor<5xi64>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @reduce_keeps_the_wrong_end(%a: !nd.tensor<3x4xf32>) {
  // expected-error @below {{must keep the input's leading sizes}}
  %0 = nd.reduce sum %a : (!nd.tensor<3x4xf32>) -> !nd.tensor<4xf32>
  return
}

// -----

func.func @reduce_adds_a_dimension(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{must keep the input's leading sizes}}
  %0 = nd.reduce sum %a : (!nd.tensor<3xf32>) -> !nd.tensor<3x1xf32>
  return
}

// -----

func.func @reduce_halves(%a: !nd.tensor<3xf16>) {
  // expected-error @below {{needs integers, f32 or f64}}
  %0 = nd.reduce sum %a : (!nd.tensor<3xf16>) -> !nd.tensor<f16>
  return
}

// -----

func.func @contract_with_another_k(%a: !nd.tensor<4x5xf32>, %b: !nd.tensor<7x9xf32>) {
  // expected-error @below {{sums over sizes that differ}}
  %0 = nd.contract %a, %b batch 0
      : (!nd.tensor<4x5xf32>, !nd.tensor<7x9xf32>) -> !nd.tensor<4x9xf32>
  return
}

// -----

func.func @contract_with_another_batch(%a: !nd.tensor<2x4x5xf32>, %b: !nd.tensor<3x5x9xf32>) {
  // expected-error @below {{has batch sizes that differ}}
  %0 = nd.contract %a, %b batch 1
      : (!nd.tensor<2x4x5xf32>, !nd.tensor<3x5x9xf32>) -> !nd.tensor<2x4x9xf32>
  return
}

// -----

func.func @contract_with_another_result(%a: !nd.tensor<4x5xf32>, %b: !nd.tensor<5x9xf32>) {
  // expected-error @below {{must give '!nd.tensor<4x9xf32>'}}
  %0 = nd.contract %a, %b batch 0
      : (!nd.tensor<4x5xf32>, !nd.tensor<5x9xf32>) -> !nd.tensor<9x4xf32>
  return
}

// -----

func.func @contract_lacks_columns(%a: !nd.tensor<4x5xf32>, %b: !nd.tensor<4x5xf32>) {
  // expected-error @below {{has ranks that do not fit}}
  %0 = nd.contract %a, %b batch 2
      : (!nd.tensor<4x5xf32>, !nd.tensor<4x5xf32>) -> !nd.tensor<4x5xf32>
  return
}

// -----

func.func @contract_of_integers(%a: !nd.tensor<4x5xi64>, %b: !nd.tensor<5x9xi64>) {
  // expected-error @below {{needs f32 or f64 throughout}}
  %0 = nd.contract %a, %b batch 0
      : (!nd.tensor<4x5xi64>, !nd.tensor<5x9xi64>) -> !nd.tensor<4x9xi64>
  return
}

// -----

func.func @contract_of_five_bytes(%a: !nd.tensor<4x5xui8>, %b: !nd.tensor<5x9xi8>) {
  // expected-error @below {{four at a time}}
  %0 = nd.contract %a, %b batch 0
      : (!nd.tensor<4x5xui8>, !nd.tensor<5x9xi8>) -> !nd.tensor<4x9xi32>
  return
}

// -----

func.func @concat_of_nothing() {
  // expected-error @below {{needs an input}}
  %0 = nd.concat() along 0 : () -> !nd.tensor<0xf32>
  return
}

// -----

func.func @concat_beyond_the_rank(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{names a dimension that '!nd.tensor<3xf32>' lacks}}
  %0 = nd.concat(%a) along 1 : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @concat_of_other_rows(%a: !nd.tensor<2x4xf32>, %b: !nd.tensor<3x4xf32>) {
  // expected-error @below {{mixes '!nd.tensor<3x4xf32>'}}
  %0 = nd.concat(%a, %b) along 1
      : (!nd.tensor<2x4xf32>, !nd.tensor<3x4xf32>) -> !nd.tensor<2x8xf32>
  return
}

// -----

func.func @concat_of_another_total(%a: !nd.tensor<2xf32>, %b: !nd.tensor<3xf32>) {
  // expected-error @below {{add up to 5, not 6}}
  %0 = nd.concat(%a, %b) along 0 : (!nd.tensor<2xf32>, !nd.tensor<3xf32>) -> !nd.tensor<6xf32>
  return
}

// -----

func.func @pad_lacks_a_start(%a: !nd.tensor<2x2xf32>, %v: f64, %i: i64) {
  // expected-error @below {{needs a start for each dimension}}
  %0 = nd.pad %a at [%i] with %v : (!nd.tensor<2x2xf32>, f64, i64) -> !nd.tensor<3x3xf32>
  return
}

// -----

func.func @pad_crops(%a: !nd.tensor<4xf32>, %v: f64, %i: i64) {
  // expected-error @below {{cannot crop its input}}
  %0 = nd.pad %a at [%i] with %v : (!nd.tensor<4xf32>, f64, i64) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @device_call_of_the_host(%a: !nd.tensor<4xf32>) {
  // expected-error @below {{which is no service of a GPU}}
  %0 = nd.device_call "length" [](%a) : (!nd.tensor<4xf32>) -> !nd.tensor<4xf32>
  return
}

// -----

func.func @constant_of_other_elements() {
  // expected-error @below {{has the elements of a 'tensor<2xi32>'}}
  %0 = nd.constant(dense<1> : tensor<2xi32>) : !nd.tensor<2xf32>
  return
}

// -----

func.func @view_of_another_rank(%a: !nd.tensor<2x2xf32>) {
  // expected-error @below {{has a map that does not fit its operands}}
  %0 = nd.view %a by affine_map<(i) -> (i)> : (!nd.tensor<2x2xf32>) -> !nd.tensor<2xf32>
  return
}

// -----

func.func @view_that_divides(%a: !nd.tensor<2xf32>) {
  // expected-error @below {{has a map that is not linear}}
  %0 = nd.view %a by affine_map<(i) -> (i floordiv 2)> : (!nd.tensor<2xf32>) -> !nd.tensor<4xf32>
  return
}

// -----

func.func @view_converts(%a: !nd.tensor<2xf32>) {
  // expected-error @below {{have same element type}}
  %0 = nd.view %a by affine_map<(i) -> (i)> : (!nd.tensor<2xf32>) -> !nd.tensor<2xi32>
  return
}

// -----

func.func @reshape_to_another_count(%a: !nd.tensor<2x3xf32>) {
  // expected-error @below {{cannot make 7 elements of 6}}
  %0 = nd.reshape %a : (!nd.tensor<2x3xf32>) -> !nd.tensor<7xf32>
  return
}

// -----

func.func @contiguous_transposes(%a: !nd.tensor<2x3xf32>) {
  // expected-error @below {{mixes '!nd.tensor<2x3xf32>'}}
  %0 = nd.contiguous %a : (!nd.tensor<2x3xf32>) -> !nd.tensor<3x2xf32>
  return
}

// -----

func.func @contiguous_without_a_format(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{has a stride rule that names no format}}
  %0 = nd.contiguous %a rule preserve : (!nd.tensor<3xf32>) -> !nd.tensor<3xf32>
  return
}

// -----

func.func @reinterpret_loses_bytes(%a: !nd.tensor<5xf64>) {
  // expected-error @below {{cannot find the bytes of '!nd.tensor<5xf64>' in}}
  %0 = nd.reinterpret %a : (!nd.tensor<5xf64>) -> !nd.tensor<5x4xi8>
  return
}

// -----

func.func @cast_to_another_rank(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{have same rank}}
  %0 = nd.cast %a : (!nd.tensor<3xf32>) -> !nd.tensor<3x1xf32>
  return
}

// -----

func.func @size_beyond_the_rank(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{names a dimension that}}
  %0 = nd.size %a[1] : !nd.tensor<3xf32>
  return
}

// -----

func.func @stride_from_the_end(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{names a dimension that}}
  %0 = nd.stride %a[-1] : !nd.tensor<3xf32>
  return
}

// -----

func.func @load_lacks_an_index(%a: !nd.tensor<3xf32>) {
  // expected-error @below {{needs an index for each dimension}}
  %0 = nd.load %a[] : !nd.tensor<3xf32> -> f64
  return
}

// -----

func.func @load_converts(%a: !nd.tensor<f32>) {
  // expected-error @below {{cannot widen 'f32' to 'i64'}}
  %0 = nd.load %a[] : !nd.tensor<f32> -> i64
  return
}

// -----

func.func @store_of_a_complex_element(%a: !nd.tensor<complex<f32>>, %v: f64) {
  // expected-error @below {{needs a real dtype}}
  nd.store %a[] = %v : !nd.tensor<complex<f32>>, f64
  return
}

// -----

func.func @scatter_of_other_sizes(%a: !nd.tensor<3xf32>, %i: !nd.tensor<5xi64>) {
  // expected-error @below {{mixes '!nd.tensor<5xi64>'}}
  nd.scatter %a[%i] = %a : !nd.tensor<3xf32>, !nd.tensor<3xf32>, !nd.tensor<5xi64>
  return
}

// -----

func.func @scatter_sums_complex_elements(%a: !nd.tensor<complex<f32>>, %b: !nd.tensor<complex<f32>>) {
  // expected-error @below {{reduces only real dtypes}}
  nd.scatter %a[] = %b by sum : !nd.tensor<complex<f32>>, !nd.tensor<complex<f32>>
  return
}

// -----

func.func @copy_converts(%a: !nd.tensor<3xf32>, %b: !nd.tensor<3xf64>) {
  // expected-error @below {{have same element type}}
  nd.copy %a = %b : !nd.tensor<3xf32>, !nd.tensor<3xf64>
  return
}

// -----

func.func @copy_broadcasts(%a: !nd.tensor<3xf32>, %b: !nd.tensor<1xf32>) {
  // expected-error @below {{mixes '!nd.tensor<1xf32>'}}
  nd.copy %a = %b : !nd.tensor<3xf32>, !nd.tensor<1xf32>
  return
}
