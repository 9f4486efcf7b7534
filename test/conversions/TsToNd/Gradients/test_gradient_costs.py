"""The work for a gradient grows as that of its forward pass, counted over the kernels that run."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor

import quench
from benchmarks.gpu.runner import Compiled
from commands import compile_to
from harness import assert_same, reloaded, script


def added_rows(x: Tensor, index: Tensor):
    return x.cos().index_add(0, index, x * x).index_put([index], x, accumulate=True)


def replaced_rows(x: Tensor, index: Tensor):
    return x.cos().index_copy(0, index, x * x).index_fill(0, index[:2], 3.0)


def reduced_rows(x: Tensor, index: Tensor):
    return x.cos().index_reduce(0, index // 2, x, "amax").index_reduce(0, index, x, "prod")


def selects_in_a_loop(x: Tensor, index: Tensor):
    total = x[0] * 1
    for i in range(x.size(0)):
        total = total * 0.5 + x[i] * x[int(index[i])] if i % 3 > 0 else total + x.t()[:, i]
    return total


def slices_of_a_reshape(x: Tensor, index: Tensor):
    total = x[0, :2] * 1
    for i in range(x.size(0)):
        total = total * 0.5 + x.reshape(-1)[3 * i : 3 * i + 4 : 2].sin()
    return total


def lookups_in_a_loop(x: Tensor, index: Tensor):
    total = x[:1] * 1
    for i in range(x.size(0)):
        total = total * 0.5 + F.embedding(index[i : i + 1], x) * x.diagonal()[i % 2]
    return total


def list_of_rows(x: Tensor, index: Tensor):
    return torch.stack([row.sin() for row in x.unbind(0)]) + torch.cat(x.split(2))


def writes_in_a_loop(x: Tensor, index: Tensor):
    y = x * 1
    for i in range(1, x.size(0)):
        y[i] = y[i - 1].clone().sin() + x[i]
        y[i, 1:3] += x[i, :2]
    return y


def scatters_in_a_loop(x: Tensor, index: Tensor):
    y = torch.zeros_like(x)
    for i in range(x.size(0)):
        y.index_add_(0, index[i : i + 1], x[i : i + 1])
        y.index_copy_(0, index[i : i + 1] // 2, x[i : i + 1].sin())
    return y


def windows_and_scans(x: Tensor, index: Tensor):
    scans = (x * 0.01 + 1).cumprod(0) + x.logcumsumexp(0) + x.cumsum(0) * 0.1 + x.cummax(0)[0]
    return scans.unfold(0, 3, 2)


def recurrence(x: Tensor, index: Tensor):
    weight = x[:2].detach().t() @ x[:2].detach() * 0.01
    return torch.rnn_tanh(
        x[:, None], x[:1, None], [weight, weight], False, 1, 0.0, False, False, False
    )[0]


def least_squares(x: Tensor, index: Tensor):
    tall, wide = x[:, :3], x[:, 3:6].t()
    ones = torch.linalg.matrix_power(x[:3, :3], 0)
    return ones @ tall.pinverse() + wide.pinverse().t() + torch.linalg.lstsq(tall, x[:, 6:7])[0]


def oblong_factors(x: Tensor, index: Tensor):
    tall, wide = torch.linalg.lu_factor(x[:, :3])[0], torch.linalg.lu_factor(x[:, 3:6].t())[0]
    return tall + wide.t()


def with_gradient(program):
    def forward(x: Tensor, index: Tensor):
        gradient = torch.autograd.grad([program(x.requires_grad_(), index).sin().sum()], [x])[0]
        assert gradient is not None
        return gradient

    return script(forward)


class Counted(Compiled):
    def count(self, *tensors):
        amounts = []
        with self.observed(lambda launch: amounts.append(launch.operations + launch.bytes)):
            return self(*tensors), sum(amounts)


@pytest.mark.parametrize(
    "program",
    [
        added_rows,
        replaced_rows,
        reduced_rows,
        selects_in_a_loop,
        slices_of_a_reshape,
        lookups_in_a_loop,
        list_of_rows,
        writes_in_a_loop,
        scatters_in_a_loop,
        windows_and_scans,
        recurrence,
        least_squares,
        oblong_factors,
    ],
)
def test_work_is_linear_in_the_rows(program, tmp_path):
    scripted = with_gradient(program)
    built = compile_to(tmp_path / "built.so", scripted, "--input=f32[N,19]", "--input=i64[N]")
    model, work = Counted(built.read_bytes(), tmp_path / "model.so"), []
    for rows in 21, 16 * 21:
        x, index = torch.randn(rows, 19), torch.randperm(rows)
        got, amount = model.count(x, index)
        torch.testing.assert_close(got, reloaded(scripted)(x.clone(), index), rtol=1e-3, atol=1e-3)
        work.append(amount)
    assert 0 < work[1] < 20 * work[0]


def twice_through_parts(x: Tensor, n: int):
    y, total = x.requires_grad_() * x, x[0] * 0
    for i in range(n):
        y[i, 1:] = y[i - 1, :-1].clone() * x[i, 1:]
        total = total + y[i].clone() * x.view(-1, 1)[i] + x[torch.tensor([i, 0, i])].prod(0)
    total = total + x.cumprod(0)[-1] + x[1:3].sum(0) * x[0]
    seeds: list[Tensor | None] = [x[0].detach(), y.detach()]
    first = torch.autograd.grad([total, y], [x], seeds, create_graph=True)[0]
    assert first is not None
    return first, torch.autograd.grad([first.square().sum()], [x])[0], y


@pytest.mark.parametrize("optimize", [False, True])
def test_a_gradient_that_is_changed_in_place_stays_a_value(optimize):
    scripted = script(twice_through_parts)
    model = quench.compile(scripted, ["f64[N,M]", "int"], optimize=optimize)
    for rows, n in [(1, 0), (1, 1), (5, 4)]:
        x = torch.randn(rows, 3, dtype=torch.float64)
        assert_same(model(x.clone(), n), reloaded(scripted)(x, n))
