import math

import pytest
import torch

from formulas import compare, sample, stepped

COMMON = """x.sum(); x.sum([0, -1], True); x.prod(1); x.mean(1); x.any(0); x.all(); x.amax([0, 2])
    x.min(); x.max(1); x.min(-1, True); x.argmax()"""


def test_sizes_and_layouts():
    tied = sample(3, 5, 19).round()
    tied[1, 2:4, 7], tied[2, :, 3] = math.nan, -math.inf
    tensors = [stepped(3, 5, 37), tied, sample(1, 1, 1), sample(2, 0, 3), sample(0, 2, 3)]
    compare(
        COMMON + "; x.nansum(2); x.argmin(keepdim=True); x.count_nonzero(1); x.any([0, 1])"
        "; x.nanmean(1); x.aminmax(dim=1)",
        *(dict(x=x) for x in tensors),
        rejected="x.sum(3); x.sum([0, -3]); x.long().mean()",
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int8, torch.uint8, torch.bool], ids=str)
def test_dtypes(dtype):
    compare(COMMON, dict(x=sample(3, 2, 19, dtype=dtype)))


def test_rank_0():
    compare("x.sum(0); x.mean(); x.max(-1); x.argmax(); x.any(0); x.prod()", dict(x=sample()))


def test_long_sums_stay_accurate():
    compare("x.sum(); x.mean(0); x.t().mean(0)", dict(x=torch.full((1000003, 3), 0.1)))


def test_complex_numbers():
    compare(
        "x.sum(0); x.mean(); x.prod(1); x.prod(); x.cumsum(0); x.logcumsumexp(1)",
        *(dict(x=torch.randn(sizes, dtype=torch.cfloat)) for sizes in [(3, 7), (2, 0)]),
    )


def test_a_mean_is_narrowed_only_at_the_end():
    compare("x.mean(dtype=torch.float16)", dict(x=torch.tensor([1e5, -1e5, 3.0])))
