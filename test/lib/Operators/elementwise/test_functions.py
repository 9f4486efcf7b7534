import pytest
import torch

from formulas import EDGES, assert_each_same, compare, sample

REAL = """sqrt rsqrt reciprocal exp expm1 exp2 log log1p log2 log10 tanh erf sin cos tan asin acos
    atan sinh cosh asinh acosh atanh sigmoid angle deg2rad"""
EXACT = "neg abs sign square floor ceil trunc round frac nan_to_num"


def calls_of(names):
    return ";".join(f"x.{name}()" for name in names.split())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_relative_accuracy_over_all_magnitudes(dtype):
    magnitudes = torch.cat([torch.logspace(-44, 38, 451), torch.linspace(0, 88.5, 1417)])
    near_one = 1 + torch.linspace(-1e-3, 1e-3, 41)
    x = torch.cat([torch.tensor(EDGES), magnitudes, -magnitudes, near_one]).to(dtype)
    compare(calls_of(f"{REAL} {EXACT}"), dict(x=x), same=assert_each_same)


@pytest.mark.parametrize("dtype", [torch.float16, torch.int32, torch.uint8, torch.bool], ids=str)
def test_other_dtypes(dtype):
    compare(
        calls_of(f"rsqrt exp log sigmoid sqrt_ abs_ {EXACT}")
        + "; x.round(decimals=1); x.logit(0.1)",
        dict(x=sample(19, dtype=dtype)),
    )
