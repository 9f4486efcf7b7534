import pytest
import torch

from formulas import EDGES, compare, sample
from harness import check


def test_comparisons_with_nans():
    edges = torch.tensor(EDGES)
    compare(
        """[x == y, x != y, x < y, x <= y, x > y, x >= y]; [x.isnan(), x.isinf(), x.isfinite()]
        [x.logical_and(y), x.logical_or(y), x.logical_xor(y), x.logical_not()]; x.lt_(1)
        [x.isposinf(), x.isneginf()]
        x.isclose(y, 0.1, 0.5, True); x.allclose(x); [x.equal(y), x[:5].equal(x[:5])]""",
        dict(x=edges[:, None], y=edges.half().float()),
        rejected="x & y; ~x",
    )


@pytest.mark.parametrize("dtype", [torch.int64, torch.int16, torch.uint8, torch.bool], ids=str)
def test_bits(dtype):
    compare(
        "[x & y, x | y, x ^ y, ~x, x & 3, x | True]; [x << 3, x >> 70]; [x << y, x >> y]",
        dict(x=sample(19, dtype=dtype), y=sample(19, dtype=dtype)),
    )


def test_augmented_assignments_write_in_place():
    def program(x, y):
        x &= y
        x |= 8
        x ^= y
        x <<= 2
        x >>= 1
        return x

    check(program, None, (sample(7, dtype=torch.int32), sample(7, dtype=torch.int64)))


def test_an_operand_of_rank_0_takes_the_others_dtype_before_its_truth():
    compare(
        "x.logical_and(n); n.logical_or(x); x.logical_xor(n); x.half().logical_and(n * 1e-11)",
        dict(x=torch.tensor([0, 3], dtype=torch.uint8), n=torch.tensor(256)),
    )
