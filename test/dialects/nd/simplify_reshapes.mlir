// RUN: quench-opt %s --split-input-file --nd-simplify-reshapes --canonicalize | FileCheck %s

// CHECK-LABEL: func @a_split_is_a_view
// CHECK-NEXT: nd.view
// CHECK-NEXT: return
func.func @a_split_is_a_view(%x: !nd.tensor<6xf32>) -> !nd.tensor<2x3xf32> {
  %y = nd.reshape %x : (!nd.tensor<6xf32>) -> !nd.tensor<2x3xf32>
  return %y : !nd.tensor<2x3xf32>
}

!m = !nd.tensor<2x2xf32>
!flat = !nd.tensor<4xf32>

// CHECK-LABEL: func @a_merge_sinks_below_the_epilogue
// CHECK: %[[MATMUL:.*]] = nd.contract
// CHECK: %[[SUM:.*]] = nd.map add(%[[MATMUL]],
// CHECK: nd.reshape %[[SUM]]
func.func @a_merge_sinks_below_the_epilogue(%x: !m, %bias: !flat) -> !nd.tensor<f32> {
  %matmul = nd.contract %x, %x batch 0 : (!m, !m) -> !m
  %y = nd.reshape %matmul : (!m) -> !flat
  %z = nd.map add(%y, %bias) : (!flat, !flat) -> !flat
  %total = nd.reduce sum %z : (!flat) -> !nd.tensor<f32>
  return %total : !nd.tensor<f32>
}

// CHECK-LABEL: func @a_device_call_skips_a_merge_unless_its_view_crosses_the_seam
// CHECK: %[[X:.*]] = nd.map neg
// CHECK: %[[MERGED:.*]] = nd.reshape %[[X]]
// CHECK: %[[CROSSING:.*]] = nd.view %[[MERGED]]
// CHECK: %[[WITHIN:.*]] = nd.view %[[X]]
// CHECK: nd.device_call "gpu_attention" [](%[[WITHIN]], %[[CROSSING]])
func.func @a_device_call_skips_a_merge_unless_its_view_crosses_the_seam(%a: !nd.tensor<3x4xf32>) -> !m {
  %x = nd.map neg(%a) : (!nd.tensor<3x4xf32>) -> !nd.tensor<3x4xf32>
  %y = nd.reshape %x : (!nd.tensor<3x4xf32>) -> !nd.tensor<12xf32>
  %within = nd.view %y by affine_map<(i, j) -> (i + 4 * j + 6)> : (!nd.tensor<12xf32>) -> !m
  %crossing = nd.view %y by affine_map<(i, j) -> (i + 4 * j + 3)> : (!nd.tensor<12xf32>) -> !m
  %z = nd.device_call "gpu_attention" [](%within, %crossing) : (!m, !m) -> !m
  return %z : !m
}

// CHECK-LABEL: func @a_new_tensor_needs_no_contiguous_copy
// CHECK-NOT: nd.contiguous
func.func @a_new_tensor_needs_no_contiguous_copy(%x: !m) -> !m {
  %y = nd.map neg(%x) : (!m) -> !m
  %same = nd.contiguous %y : (!m) -> !m
  %z = nd.map exp(%same) : (!m) -> !m
  return %z : !m
}

// -----

!m = !nd.tensor<2x2xf32>
!flat = !nd.tensor<4xf32>

// CHECK-LABEL: func @observed_strides_keep_a_split
// CHECK: nd.reshape
func.func @observed_strides_keep_a_split(%x: !flat) -> i64 {
  %y = nd.reshape %x : (!flat) -> !m
  %step = nd.stride %y[0] : !m
  return %step : i64
}
