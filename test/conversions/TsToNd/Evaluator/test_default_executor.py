"""What the passes of LibTorch's default executor change in a program's meaning."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import formulas
import quench
from formulas import sample
from harness import assert_same, check, raises, refusal, script


class Scaled(nn.Module):
    def forward(self, x):
        return x / 255.0, x * 0.5, x + 0.25, x * 3, x * 2j, x.size(0) * 0.5 + x, 2.5 - x * 2


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.bool, torch.bfloat16], ids=str)
@pytest.mark.parametrize("sizes", [(), (5,)], ids=str)
def test_a_traced_number_promotes_as_a_number(dtype, sizes):
    x = sample(5, *sizes, dtype=dtype)
    picked = nn.Sequential(Scaled()) if sizes else Picked()
    model = check(torch.jit.trace(picked, x, check_trace=False), None, (x,))
    assert model(x)[0].dtype == (dtype if dtype.is_floating_point else torch.float32)


class Picked(nn.Module):
    def forward(self, x):
        return x[0] / 255.0, x[1] * 0.5, x[2] + 2


class Halved(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.factor = torch.tensor(3, dtype=dtype)

    def scaled(self, x: Tensor, factor: Tensor):
        return x * factor, factor * x, torch.div(x, factor, rounding_mode="floor"), x + factor

    def forward(self, x: Tensor):
        return self.scaled(x, self.factor)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.int16], ids=str)
def test_only_a_constant_on_the_right_becomes_a_number(dtype):
    x = torch.tensor(7, dtype=torch.uint8)
    assert check(Halved(dtype), None, (x,))(x)[0].dtype == dtype
    frozen = check(torch.jit.freeze(script(Halved(dtype))), None, (x,))(x)
    assert frozen[0].dtype != dtype and frozen[1].dtype == dtype


def test_addmm_with_factors_of_one_is_a_sum():
    def program(bias: Tensor, a: Tensor, b: Tensor):
        return torch.addmm(bias, a, b)

    check(program, None, (sample(2, 3, 4).double(), sample(3, 5).round(), sample(5, 4).round()))


def test_an_implicit_expand_is_dropped():
    def program(x: Tensor):
        return x.expand([2, 3], implicit=True)

    check(program, None, (sample(3),))


def test_the_optimisers_plain_faults_are_not_followed():
    def program(x: Tensor, w: Tensor, n: int, r: float):
        return (x > 0) * 1, (x > 0) + 0, n / 1, r == r, torch.conv1d(x, w).dim()

    call = sample(1, 2), sample(1, 1, 1), 3, math.nan
    assert_same(quench.compile(script(program), example_inputs=call)(*call), program(*call))


def projected(x: Tensor, w: Tensor):
    return F.linear(x, w)


def test_autocast_reaches_into_calls_and_loops_and_nests():
    def program(x: Tensor, w: Tensor, count: int):
        with torch.autocast("cpu"):
            rough = projected(x, w)
            for _ in range(count):
                rough = projected(rough, w).relu()
            with torch.autocast("cpu", enabled=False):
                exact = projected(x, w)
            with torch.autocast("cuda"):
                inner = projected(x, w)
            with torch.autocast("cpu", dtype=torch.float16):
                half = projected(x, w), projected(x.double(), w.double())
        with torch.autocast("cuda"):
            elsewhere = projected(x, w)
        return rough, exact, inner, half, elsewhere, projected(x, w)

    x, w = sample(3, 4), sample(4, 4)
    assert check(program, None, (x, w, 0), (x, w, 2))(x, w, 1)[0].dtype == torch.bfloat16


def test_autocast_does_not_reach_into_a_fork():
    def program(x: Tensor, w: Tensor):
        with torch.autocast("cpu"):
            return torch.jit.wait(torch.jit.fork(projected, x, w)), projected(x, w)

    check(program, None, (sample(3, 4), sample(4, 4)))


def counted(x: Tensor, counts: Tensor):
    counts.add_(1)
    assert x.size(0) != 1, "one row"
    return x.view(7)


def test_an_operator_whose_result_is_unused_does_not_fail():
    def program(x: Tensor, counts: Tensor):
        pooled = F.relu(F.max_pool1d(x, 2, 1))
        if x.size(0) > 2:
            pooled = pooled[9]
        counted(x, counts)
        return x + 1

    calls = [(sample(*sizes), torch.zeros(1)) for sizes in ((2, 0), (3, 1), (1, 4))]
    model = check(program, None, calls[0], calls[1], raises(*calls[2]))
    with pytest.raises(quench.RunError, match=r"one row(\s+at test_default_executor.py:\d+){2}"):
        model(*calls[2])


def test_a_program_sees_whether_autocast_is_enabled():
    """LibTorch's pass may crash on this. The values are Python's."""

    def program():
        with torch.autocast("cpu"):
            inside = torch.is_autocast_cpu_enabled(), torch.is_autocast_enabled()
            with torch.autocast("cpu", enabled=False):
                nested = torch.is_autocast_cpu_enabled()
        return inside, nested, torch.is_autocast_cpu_enabled()

    assert quench.compile(script(program), [])() == ((True, False), False, False)


CAST = """
x @ y; torch.mm(x, y); torch.addmm(x, x, y); torch.bmm(x[None], y[None]); x.mv(y[0])
torch.addmv(x[0], x, y[0]); torch.addr(x, x[0], y[0]); torch.addbmm(x, x[None], y[None])
torch.baddbmm(x[None], x[None], y[None]); F.linear(x, y, x[0]); F.prelu(x, y[0])
F.conv1d(x, y[..., None]); F.conv2d(x[None], y[None, None]); F.conv_transpose1d(x, y[..., None])
F.conv_transpose2d(x[None], x[None, None]); torch.gru_cell(x, y, x.repeat(3, 1), y.repeat(3, 1))
torch.rnn_tanh_cell(x, y, x, y); torch.einsum('ij,jk', x, x); y + y; y - 1; y * y; y / 3; y ** 2
y.exp(); y.log(); y.log1p(); y.rsqrt(); y.reciprocal(); y.sqrt(); y.tanh(); y.tan(); y.acos()
y.sum(); y.sum(0, dtype=torch.float16); y.mean(); y.prod(); y.cumsum(0); y.softmax(0)
y.log_softmax(0); y.logsumexp(0); F.gelu(y); F.softplus(y); F.layer_norm(y, [4]); F.silu(y)
F.group_norm(y, 2); F.mse_loss(y, x); F.l1_loss(y, y); torch.cdist(y, y); y[0].dot(x[0])
torch.cat([y, y]); torch.atan2(y, y); torch.addcmul(y, y, y); y.clone().add_(y); y.equal(x)
torch.add(y, y, out=y.clone()); F.cosine_similarity(y, y); torch.tensordot(y, x, 1)
"""


def test_autocast_has_torchscripts_lists_of_operators():
    texts = formulas.listed(CAST)
    module = torch.jit.script(type("Cast", (nn.Module,), {})())
    lines = [f"    r{number} = {text}\n" for number, text in enumerate(texts)]
    results = ", ".join(f"r{number}" for number in range(len(texts)))
    module.define(
        "def forward(self, x: Tensor, y: Tensor):\n  with torch.autocast('cpu'):\n"
        f"{''.join(lines)}  return {results}\n"
    )
    # Eighths are exact in bf16, so that only a result's own rounding counts.
    x, y = torch.randint(1, 8, [2, 4, 4]) / 8
    check(module, None, (x, y.bfloat16()))


def test_a_frozen_model_has_its_casts_as_operators():
    class Layer(nn.Linear):
        def forward(self, x: Tensor):
            with torch.autocast("cpu", dtype=torch.bfloat16):
                return F.linear(x, self.weight).exp()

    frozen = torch.jit.freeze(script(nn.Sequential(Layer(4, 3))))
    assert "_autocast_to_reduced_precision" in str(frozen.graph)
    check(frozen, None, (sample(2, 4),))


def test_autocast_forbids_binary_cross_entropy():
    def program(x: Tensor, taken: bool):
        with torch.autocast("cpu"):
            y = F.binary_cross_entropy(x, x) if taken else x
        return y

    check(program, None, raises(torch.rand(3), True))


def test_autocast_under_a_run_time_flag_is_refused():
    def program(x: Tensor, rough: bool):
        with torch.autocast("cpu", enabled=rough):
            y = x @ x
        return y

    assert "autocast must be constants" in refusal(program, ["f32[2,2]", "bool"])
