"""Compares results by the rule of the cases' harness, and says by how much they differ."""

import math
from typing import Any

import torch
from torch import Tensor

# The largest error allowed, relative to the largest finite magnitude in the expected tensor.
TOLERANCES = {
    torch.float16: 5e-3,
    torch.bfloat16: 3e-2,
    torch.float64: 1e-9,
    torch.complex128: 1e-9,
}
DEFAULT_TOLERANCE = 2e-4


class WrongAnswer(Exception):
    pass


def require(condition: object, problem: str) -> None:
    if not condition:
        raise WrongAnswer(problem)


def judge(got: Any, want: Any, where: str, tolerance: float | None) -> float:
    """The largest relative error. Structure, dtypes, shapes and integers must be equal."""
    if isinstance(want, Tensor):
        require(isinstance(got, Tensor), f"{where}: {type(got).__name__}, expected a tensor")
        return judge_tensor(got.to(want.device), want, where, tolerance)
    require(type(got) is type(want), f"{where}: {got!r:.40}, expected {want!r:.40}")
    if isinstance(want, float):
        return judge_tensor(torch.tensor(got), torch.tensor(want), where, tolerance)
    if isinstance(want, dict):
        require(list(got) == list(want), f"{where}: keys {list(got)}, expected {list(want)}")
        keys = list(want)
    elif isinstance(want, list | tuple):
        require(len(got) == len(want), f"{where}: length {len(got)}, expected {len(want)}")
        keys = list(range(len(want)))
    else:
        require(got == want, f"{where}: {got!r}, expected {want!r}")
        return 0
    return max((judge(got[k], want[k], f"{where}[{k!r}]", tolerance) for k in keys), default=0)


def judge_tensor(got: Tensor, want: Tensor, where: str, tolerance: float | None) -> float:
    types = [f"{x.dtype}{list(x.shape)}" for x in (got, want)]
    require(types[0] == types[1], f"{where}: {types[0]}, expected {types[1]}")
    differs = (got != want) & ~(got.isnan() & want.isnan())
    if not differs.any():
        return 0
    error = math.inf
    if want.is_floating_point() or want.is_complex():
        wide = torch.promote_types(want.dtype, torch.float32)
        scale = max(float(want.where(want.isfinite(), 0).abs().max()), 1e-3)
        errors = (got.to(wide) - want.to(wide)).abs().where(differs, 0) / scale
        error = float(errors.max())
        differs = ~(errors <= (tolerance or TOLERANCES.get(want.dtype, DEFAULT_TOLERANCE)))
    if differs.any():
        first = differs.nonzero()[0].tolist()
        count = f"{int(differs.sum())} of {want.numel()} elements"
        raise WrongAnswer(f"{where}: {count} differ, by up to {error:.1e}, first at {first}")
    return error
