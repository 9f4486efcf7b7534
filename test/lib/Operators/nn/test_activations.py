import math

import pytest
import torch

from formulas import compare, sample, stepped

POINTWISE = """F.relu(x); F.relu6(x); F.silu(x); F.hardtanh(x, -0.5, 2.5); F.leaky_relu(x, 0.2)
    F.elu(x, 0.5); F.selu(x); F.celu(x, 2.0); F.gelu(x); F.gelu(x, approximate='tanh'); F.mish(x)
    F.softplus(x, 2.0, 5.0); F.hardsigmoid(x); F.hardswish(x); F.logsigmoid(x); F.softshrink(x)
    F.hardshrink(x); F.threshold(x, 0.5, 7.0); F.relu(x, True); F.silu(x, True)"""


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32], ids=str)
def test_pointwise(dtype):
    extremes = [[-200.0, -90.0, 90.0, 200.0], [math.nan, 0.0, 1.0]] * dtype.is_floating_point
    compare(
        POINTWISE,
        dict(x=sample(37, dtype=dtype)),
        *(dict(x=torch.tensor(values, dtype=dtype)) for values in extremes),
    )


def test_softmax():
    masked = torch.tensor([[-math.inf, 1e4, 1e4 + 1], [-math.inf] * 3, [math.inf, 0, 1]])
    compare(
        """x.softmax(0); x.softmax(-1); x.log_softmax(1); x.half().softmax(1, torch.float64)
        x.sum().softmax(0)""",
        *(dict(x=x) for x in (stepped(3, 37), sample(1, 1), sample(0, 3), sample(3, 0), masked)),
        rejected="x.softmax(2); x.sum().long().softmax(0)",
    )


def test_gates_and_slopes():
    compare(
        "F.glu(x, 1); F.prelu(x, w); F.prelu(x[0, 0], w)",
        *(dict(x=stepped(2, c, 5), w=sample(w)) for c, w in [(4, 4), (3, 1), (4, 3), (1, 3)]),
    )
