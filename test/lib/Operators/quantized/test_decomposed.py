"""Many elements lie on or beside a tie, where another order of the steps gives another integer."""

import torch
import torch.ao.quantization.fx._decomposed  # noqa: F401 (It declares the operators.)
from torch import bfloat16, float16, float32, int8, int32, uint8

from exported_programs import check_function
from formulas import compare, sample

q = torch.ops.quantized_decomposed
SCALES = torch.tensor([0.1, 0.037, 3.3], dtype=torch.float64)
ZEROS = torch.tensor([-5, 7, 1])


def identical(got, want, where):
    torch.testing.assert_close(got, want, rtol=0, atol=0)


def test_quantising():
    def program(x, s, z):
        return (
            q.quantize_per_tensor(x, 0.1, 3, -128, 127, int8),
            q.quantize_per_tensor.tensor(x, s[1], z[1], 0, 255, uint8),
            q.quantize_per_tensor.tensor2(x.half(), s[2:].float(), z[2:], z[0], z[1], int32),
            [q.quantize_per_channel(x, t, z, 0, -127, 127, int8) for t in (s, s.float())],
            q.fake_quant_per_channel(x.t(), s, z, 1, -99, 99),
            q.quantize_per_token(x, s[:, None], z[:, None], -128, 127, int8),
            q.quantize_per_token(x, s[:, None].float(), z[:, None].float(), -128, 127, int8),
            q.quantize_per_channel_group(
                x.view(1, -1), s[None].float(), z[None], -99, 99, int8, 606
            ),
            q.convert_element_type.no_fuse(x, torch.int16),
        )

    x = (torch.arange(-303, 303) / 2 * SCALES[:, None]).float()
    check_function(program, (x, SCALES, ZEROS), same=identical)


def test_scales_must_fit():
    compare(
        "",
        dict(x=sample(3, 5), s=SCALES, z=ZEROS),
        rejected="""torch.ops.quantized_decomposed.quantize_per_channel(x, s, z, 1, 0, 9, 1)
        torch.ops.quantized_decomposed.quantize_per_tensor(x, s, z, 0, 9, 1)
        torch.ops.quantized_decomposed.quantize_per_tensor(x, 0.1, 0, 0, 255, 1)""",
    )


def test_dequantising():
    def program(i, s, z):
        levels = -128, 127, int8
        return (
            q.dequantize_per_tensor(i, 0.1, 3, *levels),
            q.dequantize_per_tensor.tensor(i, s[1], z[1], *levels, out_dtype=float16),
            q.dequantize_per_channel(i, s, z, 0, *levels),
            q.dequantize_per_channel(i.t(), s.float(), None, 1, *levels, out_dtype=bfloat16),
            q.dequantize_per_token(i, s[:, None], z[:, None], *levels, float32),
            q.dequantize_per_channel_group(i.view(1, -1), s[None], z[None], *levels, 37, float32),
            q.dequantize_per_channel_group(i, s[:, None].float(), None, *levels, 128, float16),
        )

    i = torch.randint(-128, 128, (3, 37), dtype=int8)
    check_function(program, (i, SCALES, ZEROS), same=identical)


def test_choosing_scales():
    def program(x):
        return (
            q.choose_qparams.tensor(x, -128, 127, 1e-7, int8),
            q.choose_qparams.tensor(x.half(), 0, 255, 1e-3, uint8),
            q.choose_qparams_symmetric.tensor(x, -127, 127, 1e-7, int8),
            q.choose_qparams_symmetric.tensor(x, 0, 15, 0.1, uint8),
            [q.choose_qparams_per_token(y, int8) for y in (x, x.half())],
            q.choose_qparams_per_token_asymmetric(x, int8),
            q._choose_qparams_per_token_asymmetric_impl(x.bfloat16(), int8),
        )

    calls = (sample(99, 7),), (sample(99, 7).abs(),), (torch.zeros(99, 7),)
    check_function(program, *calls, same=identical)
