"""Operators on quantised tensors, and such tensors in control flow."""

import re
from typing import List, Optional

import torch
from torch import Tensor, nn

from formulas import compare, sample
from harness import assert_same, check, refusal

OPERANDS = {
    "a": "torch.quantize_per_tensor(x, 0.031, 117, torch.quint8)",
    "b": "torch.quantize_per_tensor(y, 0.047, 60, torch.quint8)",
    "s": "torch.quantize_per_tensor(x, 0.029, -3, torch.qint8)",
    "w": "torch.quantize_per_tensor(v, 0.05, 100, torch.quint8)",
    "c": "torch.quantize_per_channel(x, v.abs() / 50 + 0.01, (v * 3).long(), 1, torch.qint8)",
    "Q": "torch.ops.quantized",
}


def spelled(formulas):
    return re.sub(r"\b[abswcQ]\b", lambda name: OPERANDS[name[0]], formulas)


def real(formulas):
    """The formulas' results, dequantised."""
    parts = formulas.replace("\n", ";").split(";")
    return ";".join(f"{spelled(part)}.dequantize()" for part in parts if part.strip())


def operands(*sizes):
    """LibTorch's convolutions leave channels last, and some of its ties depend on that."""
    x, y = (sample(*sizes).contiguous(memory_format=torch.channels_last) for _ in range(2))
    return {"x": x, "y": y, "v": sample(sizes[1])}


def nearly_same(got, want, where):
    """A result within rounding of a tie may be the neighbouring integer."""
    assert got.shape == want.shape, where
    step = want.unique().diff().min()
    assert (got - want).abs().max() <= 1.01 * step, f"{where}: more than a step apart"
    assert ((got - want).abs() > step / 2).float().mean() < 0.02, f"{where}: too many differ"


def test_conversions_and_moves_are_exact():
    compare(
        spelled(
            """a.int_repr(), s.int_repr(), c.int_repr(), a.q_scale(), a.q_zero_point(), a.size()
            a.dtype, s.dtype, a.is_quantized, x.is_quantized, c.q_per_channel_scales(), c.dim()
            a > 0.5, a == b; torch._choose_qparams_per_tensor(x, True)
            torch.fake_quantize_per_tensor_affine(x, 0.03, 5, -100, 90)
            torch.fake_quantize_per_channel_affine(x, v.abs(), (v * 3).int(), 1, -128, 127);"""
        )
        + real(
            """c; torch.quantize_per_tensor(x, 1e-5, 7, torch.qint32)
            torch.quantize_per_tensor_dynamic(x, torch.qint8, False)
            a.transpose(1, 2).contiguous().flatten(1).chunk(2, 1)[1][:, 1:]; s.relu()
            F.max_pool2d(a, 3, 2, 1); F.hardtanh(a, -1.0, 2.0); F.relu6(b, True); a.max(1)[0]
            F.pad(a, [1, 2], value=0.5); F.interpolate(a, scale_factor=2.0); torch.cat([a, a], 1)
            Q.add(a, 1.5); Q.add_scalar_relu(a, -9.0); Q.add(b, 7); Q.mul(a, -0.3); Q.mul(s, 0)
            Q.mul_scalar(b, 2.5); F.avg_pool2d(b, 2); F.adaptive_avg_pool2d(a, [2, 3])"""
        ),
        operands(2, 19, 4, 6),
        operands(1, 3, 5, 7),
        rejected=spelled("x.int_repr(); Q.add(a, s, 0.1, 0).dequantize(); c.q_scale()")
        + ";torch.quantize_per_tensor(x, 0.1, 256, torch.quint8).int_repr()",
        inputs=["f32[B,C,H,W]", "f32[B,C,H,W]", "f32[C]"],
    )


def test_arithmetic_and_activations():
    compare(
        real(
            """Q.add(a, b, 0.07, 120); Q.add_relu(a, b, 0.07, 9); Q.mul(a, b, 0.11, 100)
            Q.cat([a, b], 1, 0.05, 90); Q.cat_relu([a, b], 0, None, None); torch.cat([a, b], 2)
            Q.hardswish(a, 0.02, 20); F.hardsigmoid(a); s.sigmoid(); a.tanh(); F.gelu(a)
            Q.leaky_relu(a, 0.13, False, 0.03, 40); Q.elu(a, 0.03, 50, 1.2); Q.prelu(a, w, 0.09, 99)
            Q.softmax(a, 1, 1 / 256, 0); Q.matmul(a, b.transpose(2, 3), 0.3, 128); a.mean([2, 3])
            F.avg_pool2d(a, 3, 2, 1); F.interpolate(a, [9, 11], mode="bilinear")
            Q.batch_norm2d_relu(a, v, v * 0.5, -v, v.abs() + 1, 1e-5, 0.06, 30)
            Q.group_norm(a, 2, v, -v, 1e-5, 0.07, 128)
            Q.layer_norm(a, [7], None, None, 1e-5, 0.02, 128)"""
        ),
        operands(3, 20, 5, 7),
        inputs=["f32[B,20,5,7]", "f32[B,20,5,7]", "f32[20]"],
        same=nearly_same,
    )


class Flow(nn.Module):
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.last = None
        self.saved = torch.quantize_per_tensor(torch.randn(3), 0.0231, 128, torch.quint8)

    def forward(self, x: Tensor, n: int):
        q = torch.quantize_per_tensor(x, 0.05, 100, torch.quint8)
        view, kept = q[1:], torch.jit.annotate(List[Tensor], [self.saved])
        q.relu_()
        for i in range(n):
            q = torch.ops.quantized.add(q, self.saved, 0.0517 * (i + 2), 90 + i)
            kept.append(q)
        either = q if n > 1 else x
        earlier, self.last = self.last, q
        before = x if earlier is None else earlier.dequantize()
        return view.dequantize(), torch.cat(kept).dequantize(), either.relu().dequantize(), before


def test_views_loops_lists_unions_and_state(tmp_path):
    model = check(Flow(), ["f32[3]", "int"], *[(sample(3), n) for n in (0, 3, 1)])
    model.state.save(tmp_path / "state")
    other = model.instance()
    other.state.load(tmp_path / "state")
    assert_same(other(torch.ones(3), 2), model(torch.ones(3), 2))


def test_refusals():
    def returned(x: Tensor):
        return {"y": [torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)]}

    def undefined(x: Tensor):
        return torch.quantize_per_tensor(x, 0.1, 0, torch.qint8).cumsum(0).dequantize()

    message = refusal(returned, ["f32[N]"])
    assert "forward returns a quantised tensor" in message
    assert "test_tensors.py:" in message
    assert "aten::cumsum: quantised tensors are not supported" in refusal(undefined, ["f32[N]"])


def test_cat_needs_one_dtype():
    signed, unsigned = (f"torch.quantize_per_tensor(x, 0.1, 3, torch.q{n}int8)" for n in ["", "u"])
    compare("", dict(x=sample(3)), rejected=f"torch.cat([{signed}, {unsigned}]).dequantize()")


def test_fake_quantisation_scales_in_float32():
    compare(
        "torch.fake_quantize_per_tensor_affine(x, 0.1, 3, 0, 100)",
        dict(x=sample(9, dtype=torch.float64)),
    )
