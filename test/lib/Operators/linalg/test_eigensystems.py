import pytest
import torch
from torch import Tensor

from formulas import compare
from harness import assert_same, check, raises


def eig(x: Tensor):
    return torch.linalg.eig(x)


def shaped_matrices(dtype):
    """Some that balancing permutes or scales, and some that stall the usual shifts."""
    x, scales = torch.randn(6, 6, dtype=dtype), 30.0 ** torch.arange(6)
    holed = x.clone()
    holed[2, [0, 1, 3, 4, 5]], holed[[0, 1, 2, 3, 5], 4] = 0, 0
    return torch.stack([x.triu(), x.tril(), holed, x * scales / scales[:, None], x * 1e-30, x * 0])


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_order_and_normalisation_are_lapacks(dtype):
    sizes = [(9, 3, 3), (9, 2, 2), (4, 7, 7), (1, 1, 1), (2, 0, 0), (0, 3, 3)]
    stacks = [*(torch.randn(size, dtype=dtype) for size in sizes), shaped_matrices(dtype)]
    model = check(eig, None, (stacks[1],), raises(stacks[0] / 0), raises(stacks[0][:, 1:]))
    flips = []
    for x in stacks:
        (values, vectors), expected = model(x), eig(x)
        is_flipped = (vectors.conj() * expected[1]).sum(1, keepdim=True).real < 0
        assert_same((values, torch.where(is_flipped, -vectors, vectors)), tuple(expected))
        flips += is_flipped.flatten().tolist()
    assert sum(flips) < len(flips) / 10  # Rounding decides a few signs.

    n, ones = 40, torch.ones(40, 40, dtype=dtype)
    cycle, jordan = torch.eye(n, dtype=dtype).roll(1, 0), ones.triu().tril(1)
    x = torch.stack([torch.randn_like(ones), cycle, jordan, ones, ones.tril() - ones.triu()])
    values, vectors = model(x)
    assert (x.to(values.dtype) @ vectors - vectors * values[:, None]).abs().max() < 1e-12
    assert_same(vectors.norm(dim=1), torch.ones(len(x), n, dtype=torch.float64))
    assert_same(values.abs().sort()[0][:3], torch.linalg.eigvals(x).abs().sort()[0][:3])


def test_values_alone():
    calls = [dict(x=torch.randn(2, 3, n, n)) for n in (4, 1)]
    compare("torch.linalg.eigvals(x)", *calls, rejected="torch.linalg.eigvals(x.half())")
