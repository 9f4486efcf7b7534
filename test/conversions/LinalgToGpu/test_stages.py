"""Stages that share a launch: their results, and that they do share it."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from emulated_gpu import counts_of
from formulas import sample, stepped
from harness import check, raises

GPU = {"target": "cuda-emulated"}


def launches(program, inputs, *calls):
    """Checks every call, and counts the first."""
    return counts_of(check(program, inputs, *calls, **GPU), *calls[0]).launches


def softmax(x: Tensor):
    return x.softmax(-1)


def softmax_across(x: Tensor):
    return x.log_softmax(0)


def layer_norm(x: Tensor):
    return F.layer_norm(x, [x.size(1)]).relu()


def spelt_out_norm(x: Tensor):
    y = x * 2 + 1
    return y * torch.rsqrt(y.square().mean(1, keepdim=True) + 1e-5), y


def argmax(x: Tensor):
    return x.argmax(1)


def in_place(x: Tensor):
    x -= x.amax(1, keepdim=True)
    x /= x.abs().sum(1, keepdim=True) + 1
    return x[:, :1] * 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("program", [softmax, softmax_across, layer_norm, spelt_out_norm, argmax])
def test_rows_take_one_launch(program, dtype):
    shapes = [(37, 96), (5, 3), (300, 7), (3, 1500), (1, 1), (2, 9001), (1100, 2), (0, 4)]
    calls = [(sample(*shape, dtype=dtype),) for shape in shapes]
    assert launches(program, None, *calls, (stepped(6, 40, dtype=dtype),)) == 1


def test_rows_that_are_written_in_place():
    check(in_place, None, *[(sample(*shape),) for shape in [(9, 200), (70, 1), (1, 600)]], **GPU)


def test_a_stage_that_reads_other_rows_waits_for_all_of_them():
    def program(x: Tensor):
        sums = x.sum(1, keepdim=True)
        turned = x - sums.t()
        peaks = turned.amax(1, keepdim=True)
        shifted = x[1:] * peaks[:-1]
        x[:-1] += shifted.sum(1, keepdim=True)
        return turned, shifted, x.flip(0) / x.sum(1, keepdim=True).flip(0).abs().clamp(min=1)

    check(program, ["f32[N,N]"], (sample(70, 70),), (sample(3, 3),), **GPU)


def test_a_write_is_not_put_off_past_a_check():
    def program(x: Tensor, n: int):
        x += 1
        assert n > 0, "not positive"
        return x.sum(1)

    check(program, None, (sample(4, 50), 1), raises(sample(4, 50), 0), **GPU)


@pytest.mark.parametrize("batch", [1, 20])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_a_recurrent_step_takes_one_launch(kind, batch):
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = kind(6, 37)

        def forward(self, x: Tensor):
            return self.layer(x)

    steps = 200 if batch == 1 else 20
    calls = [(sample(steps, batch, 6),), (sample(1, 3, 6),), (sample(2, 0, 6),)]
    assert steps <= launches(Layer(), ["f32[T,B,6]"], *calls) <= steps + 5


def test_two_encoder_layers():
    layers = nn.Sequential(*[nn.TransformerEncoderLayer(64, 2, 96) for _ in range(2)]).eval()
    assert launches(layers, ["f32[T,B,64]"], (sample(19, 2, 64),), (sample(1, 1, 64),)) <= 18


def test_padding_goes_with_the_product_before_it():
    layers = nn.Sequential(nn.Conv2d(4, 8, 1), nn.ReLU(), nn.Conv2d(8, 12, 3, padding=1))
    assert launches(layers, ["f32[B,4,H,W]"], (sample(2, 4, 9, 30),), (sample(1, 4, 1, 2),)) == 2


def test_the_parts_of_a_concatenation_take_one_launch():
    def program(x: Tensor, y: Tensor):
        return F.pad(x, [1, 2, 0, 3]), torch.cat([x.sin(), y, -x], 1)

    calls = [(sample(m, n), sample(m, k)) for m, n, k in [(40, 24, 8), (3, 5, 0), (0, 2, 2)]]
    assert launches(program, ["f32[M,N]", "f32[M,K]"], *calls) == 1
