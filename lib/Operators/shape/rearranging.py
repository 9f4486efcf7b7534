"""Operators that reverse, rotate, repeat or interleave elements by their position."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.memory_formats import has_formats, in_format_of
from ..core.promotion import converted, is_inexact, working
from ..core.sizes import check_sizes, wrap_dim
from ..core.tags import quantized_kernel, takes_quantized
from ..elementwise.arithmetic import laid_out_like
from .views import broadcast, check_broadcast, distinct_dims, origin, window


@takes_quantized("move")
@quantized_kernel("keeps_format")
def flip(self: Tensor, dims: List[int]) -> Tensor:
    flipped = distinct_dims(dims, self.dim())
    x = self
    for d in range(self.dim()):
        if d in flipped:
            x = window(x, d, x.size(d) - 1, x.size(d), -1)
    return laid_out_like(self, x)


def fliplr(self: Tensor) -> Tensor:
    assert self.dim() >= 2, "fliplr needs at least 2 dimensions"
    return flip(self, [1])


def flipud(self: Tensor) -> Tensor:
    assert self.dim() >= 1, "flipud needs at least 1 dimension"
    return flip(self, [0])


def rot90(self: Tensor, k: int, dims: List[int]) -> Tensor:
    assert len(dims) == 2, "rot90 needs the 2 dimensions of a plane, got {}".format(dims)
    a, b = distinct_dims(dims, self.dim())
    if k % 4 == 0:
        return nd.dense(self)
    if k % 4 == 2:
        return flip(self, [a, b])
    return (flip(self, [b]) if k % 4 == 1 else flip(self, [a])).transpose(a, b)


def rolled(x: Tensor, shift: int, dim: int) -> Tensor:
    size, d = x.size(dim), wrap_dim(dim, x.dim())
    moved = shift % max(size, 1)
    parts = [window(x, d, size - moved, moved), window(x, d, 0, size - moved)]
    result = nd.concat(parts, d)
    return nd.laid_out("all_channels_last", parts, result) if has_formats(x) else result


def roll(self: Tensor, shifts: List[int], dims: List[int]) -> Tensor:
    if len(dims) == 0 and len(shifts) == 1:
        return nd.reshape(rolled(self.flatten(), shifts[0], 0), self.size(), False)
    assert len(shifts) > 0 and len(shifts) == len(dims), "roll needs a shift for each dimension"
    for d in range(len(dims)):
        is_lacking = dims[d] < -self.dim() or dims[d] >= self.dim()
        # LibTorch copies an empty tensor before it looks at the dimension.
        if is_lacking and self.numel() == 0:
            self = self.clone()
        else:
            self = rolled(self, shifts[d], dims[d])
    return self


@takes_quantized("move")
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


def repeat_interleave__indices(repeats: Tensor, output_size: Optional[int]) -> Tensor:
    fits = repeats.dim() == 1 and repeats.dtype in [torch.int32, torch.int64]
    assert fits, "the repeats must be a vector of int32 or int64"
    total = 0
    for i in range(nd.opaque(repeats.size(0))):
        count = int(nd.load(repeats, [i]))
        assert count >= 0 and count <= (1 << 48) - total, "cannot repeat {} times".format(count)
        total += count
    assert output_size is None or output_size == total, "the output size must be {}".format(total)
    result = nd.empty([nd.as_size(total)], repeats.dtype)
    end = 0
    for i in range(nd.opaque(repeats.size(0))):
        for _ in range(nd.opaque(int(nd.load(repeats, [i])))):
            nd.store(result, [end], i)
            end += 1
    return result


def repeat_interleave__each(
    self: Tensor, repeats: Tensor, dim: Optional[int], output_size: Optional[int]
) -> Tensor:
    x, d = (self.flatten(), 0) if dim is None else (self, dim)
    check_broadcast(repeats, [x.size(d)])
    indices = repeat_interleave__indices(broadcast(repeats, [x.size(d)]), output_size)
    return x.index_select(d, indices)


def repeat_interleave__evenly(
    self: Tensor, repeats: int, dim: Optional[int], output_size: Optional[int]
) -> Tensor:
    x, d = (self.flatten(), 0) if dim is None else (self, wrap_dim(dim, self.dim()))
    copies = repeat(x.unsqueeze(d + 1), [repeats if e == d + 1 else 1 for e in range(x.dim() + 1)])
    total = x.size(d) * repeats
    assert output_size is None or output_size == total, "the output size must be {}".format(total)
    return copies.flatten(d, d + 1)


def sum_to_size(self: Tensor, size: List[int]) -> Tensor:
    """Undoes a broadcast."""
    check_sizes(size)
    check_broadcast(nd.empty(size, self.dtype), self.size())
    added = self.dim() - len(size)
    is_same = added == 0 and self.dim() > 0
    for d in range(len(size)):
        is_same = is_same and self.size(added + d) == size[d]
    if is_same:
        return self
    dtype = self.dtype if is_inexact(self.dtype) else torch.int64
    x = converted(self, working(dtype))
    if added > 0:
        x = x.sum([d for d in range(added)])
    for d in range(len(size)):
        if size[d] == 1:
            x = x.sum([d], keepdim=True)
    return converted(x, dtype)


def check_pixels(x: Tensor, factor: int) -> None:
    assert x.dim() >= 3, "pixels need channels, a height and a width, got sizes {}".format(x.size())
    assert factor > 0 and factor < 1 << 24, "pixels cannot be scaled by {}".format(factor)


@takes_quantized("move")
@quantized_kernel("contiguous")
def pixel_shuffle(self: Tensor, upscale_factor: int) -> Tensor:
    check_pixels(self, upscale_factor)
    r = upscale_factor
    x = self.unflatten(-3, [-1, r, r]).movedim([-4, -3], [-3, -1])
    return in_format_of(self, nd.dense(x).flatten(-2).flatten(-3, -2))


@takes_quantized("move")
@quantized_kernel("contiguous")
def pixel_unshuffle(self: Tensor, downscale_factor: int) -> Tensor:
    check_pixels(self, downscale_factor)
    r = downscale_factor
    x = self.unflatten(-2, [-1, r]).unflatten(-1, [-1, r]).movedim([-3, -1], [-4, -3])
    return in_format_of(self, nd.dense(x).flatten(-5, -3))


@takes_quantized("move")
def channel_shuffle(self: Tensor, groups: int) -> Tensor:
    assert self.dim() >= 3, "channel_shuffle needs at least 3 dimensions"
    assert groups > 0, "channel_shuffle needs a positive number of groups"
    return in_format_of(
        self, nd.dense(self.unflatten(1, [groups, -1]).transpose(1, 2)).flatten(1, 2)
    )


def native_channel_shuffle(self: Tensor, groups: int) -> Tensor:
    return channel_shuffle(self, groups)
