; The instructions for tensor cores, for which Clang has no builtins.
target triple = "nvptx64-nvidia-cuda"

define internal <4 x i32> @words({i32, i32, i32, i32} %r) alwaysinline {
  %r0 = extractvalue {i32, i32, i32, i32} %r, 0
  %r1 = extractvalue {i32, i32, i32, i32} %r, 1
  %r2 = extractvalue {i32, i32, i32, i32} %r, 2
  %r3 = extractvalue {i32, i32, i32, i32} %r, 3
  %v0 = insertelement <4 x i32> poison, i32 %r0, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %r1, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %r2, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %r3, i32 3
  ret <4 x i32> %v3
}

define internal <4 x float> @sums({float, float, float, float} %r) alwaysinline {
  %r0 = extractvalue {float, float, float, float} %r, 0
  %r1 = extractvalue {float, float, float, float} %r, 1
  %r2 = extractvalue {float, float, float, float} %r, 2
  %r3 = extractvalue {float, float, float, float} %r, 3
  %v0 = insertelement <4 x float> poison, float %r0, i32 0
  %v1 = insertelement <4 x float> %v0, float %r1, i32 1
  %v2 = insertelement <4 x float> %v1, float %r2, i32 2
  %v3 = insertelement <4 x float> %v2, float %r3, i32 3
  ret <4 x float> %v3
}

define <4 x i32> @quench_load_matrices(ptr addrspace(3) %row) alwaysinline convergent {
  %r = call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(
      ptr addrspace(3) %row)
  %v = call <4 x i32> @words({i32, i32, i32, i32} %r)
  ret <4 x i32> %v
}

define <4 x i32> @quench_load_transposed_matrices(ptr addrspace(3) %row) alwaysinline convergent {
  %r = call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3(
      ptr addrspace(3) %row)
  %v = call <4 x i32> @words({i32, i32, i32, i32} %r)
  ret <4 x i32> %v
}

define <4 x float> @quench_mma_f16(<4 x i32> %a, i32 %b0, i32 %b1, <4 x float> %c)
    alwaysinline convergent {
  %a0 = extractelement <4 x i32> %a, i32 0
  %a1 = extractelement <4 x i32> %a, i32 1
  %a2 = extractelement <4 x i32> %a, i32 2
  %a3 = extractelement <4 x i32> %a, i32 3
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  %ha0 = bitcast i32 %a0 to <2 x half>
  %ha1 = bitcast i32 %a1 to <2 x half>
  %ha2 = bitcast i32 %a2 to <2 x half>
  %ha3 = bitcast i32 %a3 to <2 x half>
  %hb0 = bitcast i32 %b0 to <2 x half>
  %hb1 = bitcast i32 %b1 to <2 x half>
  %r = call {float, float, float, float} @llvm.nvvm.mma.m16n8k16.row.col.f32.f32(
      <2 x half> %ha0, <2 x half> %ha1, <2 x half> %ha2, <2 x half> %ha3,
      <2 x half> %hb0, <2 x half> %hb1, float %c0, float %c1, float %c2, float %c3)
  %v = call <4 x float> @sums({float, float, float, float} %r)
  ret <4 x float> %v
}

define <4 x float> @quench_mma_bf16(<4 x i32> %a, i32 %b0, i32 %b1, <4 x float> %c)
    alwaysinline convergent {
  %a0 = extractelement <4 x i32> %a, i32 0
  %a1 = extractelement <4 x i32> %a, i32 1
  %a2 = extractelement <4 x i32> %a, i32 2
  %a3 = extractelement <4 x i32> %a, i32 3
  %c0 = extractelement <4 x float> %c, i32 0
  %c1 = extractelement <4 x float> %c, i32 1
  %c2 = extractelement <4 x float> %c, i32 2
  %c3 = extractelement <4 x float> %c, i32 3
  %r = call {float, float, float, float} @llvm.nvvm.mma.m16n8k16.row.col.bf16(
      i32 %a0, i32 %a1, i32 %a2, i32 %a3,
      i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3)
  %v = call <4 x float> @sums({float, float, float, float} %r)
  ret <4 x float> %v
}
