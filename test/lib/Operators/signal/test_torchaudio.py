"""The references step through the difference equations, in the waveform's own precision."""

import numpy
import torch
from torch import Tensor

from harness import check, raises

LIBRARY = torch.library.Library("torchaudio", "FRAGMENT")


def feed_back(x: Tensor, flipped: Tensor, padded: Tensor) -> Tensor:
    width = flipped.size(1)
    torch._check(x.is_contiguous() and padded.size(2) == x.size(2) + width - 1)
    for i in range(x.size(2)):
        total = x[:, :, i]
        for k in range(width):
            total = total - padded[:, :, i + k] * flipped[:, k]
        padded[:, :, i + width - 1] = total
    return padded


def whole_filter(x: Tensor, a: Tensor, b: Tensor) -> Tensor:
    y = torch.zeros_like(x)
    for i, k in numpy.ndindex(x.size(2), a.size(1)):
        if k <= i:
            y[..., i] += (b[:, k] * x[..., i - k] - (k > 0) * a[:, k] * y[..., i - k]) / a[:, 0]
    return y


def overdrive(x: Tensor, shaped: Tensor, before: Tensor, level: Tensor, output: Tensor) -> None:
    for i in range(x.size(1)):
        level.copy_(shaped[:, i] - before + 0.995 * level)
        before.copy_(shaped[:, i])
        output[:, i] = x[:, i] / 2 + 0.75 * level


for schema, reference in {
    "_lfilter_core_loop(Tensor x, Tensor a, Tensor(a!) y) -> Tensor(a!)": feed_back,
    "_lfilter(Tensor x, Tensor a, Tensor b) -> Tensor": whole_filter,
    "_overdrive_core_loop(Tensor x, Tensor t, Tensor(a!) i, Tensor(b!) o, Tensor(c!) y)"
    " -> ()": overdrive,
}.items():
    LIBRARY.impl(LIBRARY.define(schema), reference, "CPU")


def resumed(x: Tensor, flipped: Tensor, earlier: Tensor):
    padded = torch.cat([earlier, torch.zeros_like(x)], 2)
    torch.ops.torchaudio._lfilter_core_loop(x, flipped, padded)
    return padded


def test_a_biquad_with_poles_near_the_circle_has_the_same_bits():
    call = torch.randn(2, 1, 3000), torch.tensor([[0.9963, -1.99629, 1]]), torch.randn(2, 1, 2)
    model = check(resumed, ["f32[B,1,T]", "f32[1,3]", "f32[B,1,2]"], call)
    assert torch.equal(model(*call), resumed(*call))


def test_the_loop_at_any_order():
    def call(order, samples):
        sizes = (2, 3, samples), (3, order + 1), (2, 3, order)
        return [torch.randn(size, dtype=torch.float64) / 3 for size in sizes]

    x, a, earlier = call(2, 4)
    faults = raises(x, a[:, 1:].clone(), earlier), raises(x.mT.contiguous().mT, a, earlier)
    check(resumed, None, call(5, 19), call(11, 30), call(1, 1), call(0, 4), call(2, 0), *faults)


def test_the_whole_filter_and_overdrive():
    def program(x: Tensor, a: Tensor, b: Tensor):
        y, state = torch.zeros_like(x[0]), x[0, :, :2].t().clone()
        torch.ops.torchaudio._overdrive_core_loop(x[0], x[1], state[0], state[1], y)
        return torch.ops.torchaudio._lfilter(x, a, b), y, state

    a = torch.tensor([[2, 0.5, 0.3, -0.1], [1, -0.4, 0.2, 0.1]])
    check(program, None, (torch.randn(3, 2, 17), a, torch.randn(2, 4)))
