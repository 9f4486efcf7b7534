"""Operators that reverse, rotate, repeat or blank elements by their position."""

from typing import List, Tuple

import torch
from torch import Tensor

from . import nd
from .indexing import coordinates
from .sizes import check_sizes, wrap_dim
from .views import origin, window


def flip(self: Tensor, dims: List[int]) -> Tensor:
    flipped: List[int] = []
    for dim in dims:
        assert wrap_dim(dim, self.dim()) not in flipped, "{} repeats a dimension".format(dims)
        flipped.append(wrap_dim(dim, self.dim()))
    if self.dim() == 0:
        return self.clone()
    places = coordinates(self.size())
    for d in range(self.dim()):
        if d in flipped:
            places[d] = self.size(d) - 1 - places[d]
    return nd.map("like", [self, nd.gather(self, places)], self.dtype)


def rolled(x: Tensor, shift: int, dim: int) -> Tensor:
    size, d = x.size(dim), wrap_dim(dim, x.dim())
    moved = shift % max(size, 1)
    return nd.concat([window(x, d, size - moved, moved), window(x, d, 0, size - moved)], d)


def roll(self: Tensor, shifts: List[int], dims: List[int]) -> Tensor:
    if len(dims) == 0 and len(shifts) == 1:
        return nd.reshape(rolled(self.flatten(), shifts[0], 0), self.size(), False)
    assert len(shifts) > 0 and len(shifts) == len(dims), "roll needs a shift for each dimension"
    for d in range(len(dims)):
        self = rolled(self, shifts[d], dims[d])
    return self


def repeat(self: Tensor, repeats: List[int]) -> Tensor:
    added = len(repeats) - self.dim()
    assert added >= 0, "repeat needs a count for each of {} dimensions".format(self.dim())
    pairs: List[int] = []
    walks: List[Tuple[int, int, int]] = []
    for d in range(len(repeats)):
        pairs += [repeats[d], 1 if d < added else self.size(d - added)]
        if d >= added:
            walks.append((2 * d + 1, d - added, 1))
    check_sizes(pairs)
    sizes = [pairs[2 * d] * pairs[2 * d + 1] for d in range(len(repeats))]
    return nd.reshape(nd.dense(nd.view(self, pairs, origin(self), walks)), sizes, False)


def tile(self: Tensor, dims: List[int]) -> Tensor:
    return repeat(self, [1 for _ in range(self.dim() - len(dims))] + dims)


def diagonal_numbers(x: Tensor) -> Tensor:
    assert x.dim() >= 2, "a triangle needs at least 2 dimensions, got {}".format(x.dim())
    places = coordinates(x.size())
    return places[-1] - places[-2]


def tril(self: Tensor, diagonal: int) -> Tensor:
    kept = diagonal_numbers(self) <= diagonal
    return nd.dense(torch.where(kept, self, nd.fill([], 0, self.dtype)))


def triu(self: Tensor, diagonal: int) -> Tensor:
    kept = diagonal_numbers(self) >= diagonal
    return nd.dense(torch.where(kept, self, nd.fill([], 0, self.dtype)))
