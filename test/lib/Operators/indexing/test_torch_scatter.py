"""The reference visits one element at a time."""

import functools
import math

import numpy
import pytest
import torch
from torch import Tensor

import quench
from formulas import compare, sample
from harness import assert_same, script

LIBRARY = torch.library.Library("torch_scatter", "FRAGMENT")


def spread(index, dim, sizes):
    index = index[(None,) * dim] if index.dim() == 1 else index
    return index[(..., *[None] * (len(sizes) - index.dim()))].expand(sizes)


def resized(x, dim, size):
    return [*x.shape[:dim], size, *x.shape[dim + 1 :]]


def scatter(kind, src, index, dim, out, size, rounding="floor"):
    dim %= src.dim()
    limits = (torch.finfo if src.is_floating_point() else torch.iinfo)(src.dtype)
    start = {"mul": 1, "min": limits.max, "max": limits.min}.get(kind, 0) if src.numel() else 0
    size = size or max(index.flatten().tolist(), default=-1) + 1
    result = src.new_full(resized(src, dim, size), start) if out is None else out
    places = torch.full(result.shape, src.size(dim))
    counts = torch.zeros_like(result)
    for at in numpy.ndindex(*src.shape):
        to = (*at[:dim], spread(index, dim, src.shape)[at], *at[dim + 1 :])
        counts[to] += 1
        if kind not in ("min", "max"):
            result[to] = result[to] * src[at] if kind == "mul" else result[to] + src[at]
        elif src[at] < result[to] if kind == "min" else src[at] > result[to]:
            result[to], places[to] = src[at], at[dim]
    if kind == "mean":
        result.div_(
            counts.clamp(min=1), rounding_mode=None if src.is_floating_point() else rounding
        )
    if kind in ("min", "max"):
        return result.masked_fill_((result == start) & (out is None), 0), places
    return result


def segment_coo(kind, src, index, out, size):
    return scatter(kind, src, index, index.dim() - 1, out, size, "trunc")


def stretches(indptr, count):
    """Each element's stretch, counted from 1."""
    return (torch.arange(count)[:, None] >= indptr[..., None, :]).sum(-1)


def segment_csr(kind, src, indptr, out):
    dim, count = indptr.dim() - 1, indptr.size(-1) - 1
    results = segment_coo(kind, src, stretches(indptr, src.size(dim)), None, count + 2)
    if kind in ("min", "max"):
        return tuple(result.narrow(dim, 1, count) for result in results)
    values = results.narrow(dim, 1, count)
    return values if out is None else out.copy_(values) if src.numel() else out


def gather_coo(src, index, out):
    dim = index.dim() - 1
    return src.gather(dim, spread(index, dim, resized(src, dim, index.size(dim))))


def gather_csr(src, indptr, out):
    return gather_coo(src, stretches(indptr, int(indptr.flatten()[-1])) - 1, out)


def define(name, more, reference):
    results = "(Tensor, Tensor)" if "_min" in name or "_max" in name else "Tensor"
    LIBRARY.define(
        f"{name}(Tensor src, Tensor index, {more}) -> {results}", alias_analysis="CONSERVATIVE"
    )
    LIBRARY.impl(name, reference, "CPU")


KINDS = ["sum", "mean", "min", "max"]
for kind in [*KINDS, "mul"]:
    define(f"scatter_{kind}", "int dim, Tensor? out, int? size", functools.partial(scatter, kind))
for kind in KINDS:
    define(f"segment_{kind}_coo", "Tensor? out, int? size", functools.partial(segment_coo, kind))
    define(f"segment_{kind}_csr", "Tensor? out", functools.partial(segment_csr, kind))
define("gather_coo", "Tensor? out", gather_coo)
define("gather_csr", "Tensor? out", gather_csr)


def compare_all(formulas, *calls):
    compare(";".join(f"torch.ops.torch_scatter.{text}" for text in formulas), *calls)


def test_scatters():
    def call(count):
        x, odd = sample(2, count, 3).round(), sample(2, count, 3).round()
        odd[:, ::3], odd[:, 1::4] = math.nan, -math.inf
        return dict(x=x, odd=odd, i=torch.randint(4, (count,)) * 2, out=sample(2, 7, 3))

    compare_all(
        [
            *(f"scatter_{kind}(x, i, -2, out, None)" for kind in ["sum", "mean", "min"]),
            "scatter_mul(x, i, 1, None, 9)",
            "scatter_mean(x.long(), i.expand(2, -1), 1, None, None)",
            "scatter_max(odd, i, 1, None, None)",
            "scatter_min(x.int(), i, 1, None, 3)",
        ],
        *map(call, (13, 1, 0)),
    )


def test_segments():
    def call(count):
        i = torch.randint(5, (2, count)).sort()[0]
        starts = torch.searchsorted(i, torch.arange(6).repeat(2, 1))
        return dict(x=sample(2, count, 3).round(), i=i, p=starts, y=sample(2, 5, 3))

    compare_all(
        [
            *(f"segment_{kind}_coo(x.long(), i, None, None)" for kind in KINDS),
            *(f"segment_{kind}_csr(x, p[:1, 1:-1], None)" for kind in KINDS),
            "segment_mean_csr(x, p, y)",
            "gather_coo(y, i, None)",
            "gather_csr(y, p, None)",
        ],
        *map(call, (11, 1, 0)),
    )


def test_the_first_extreme_gets_the_gradient_and_indices_are_checked():
    def program(x: Tensor, groups: Tensor):
        x = x.detach().requires_grad_()
        peaks = torch.ops.torch_scatter.segment_max_coo(x, groups, None, 4)[0]
        return torch.autograd.grad([(peaks * peaks).sum()], [x])[0]

    model, x = quench.compile(script(program), ["f32[N]", "i64[N]"]), torch.tensor([1.0, 3, 3, -2])
    assert_same(model(x, torch.tensor([0, 0, 0, 2])), torch.tensor([0.0, 6, 0, -4]))
    for groups, complaint in ([0, 1, 0, 2], "must be sorted"), ([0, 0, 0, 4], "out of"):
        with pytest.raises(quench.RunError, match=complaint):
            model(x, torch.tensor(groups))
