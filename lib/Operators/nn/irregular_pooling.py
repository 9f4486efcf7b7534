"""Pooling at places that a tensor gives: fractional pooling, and unpooling."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.memory_formats import in_format_of
from ..core.promotion import converted, is_float
from ..core.sizes import check_same_sizes, check_sizes, check_spatial, element_count
from ..core.tags import no_kernel_for
from ..indexing.indexing import coordinates, spread
from ..shape.views import along
from .pooling import window_maxima


def fractional_starts(samples: Tensor, last: int, count: int) -> Tensor:
    """For each channel, windows that start at about even distances from 0 to the last place."""
    step = converted(nd.fill([], last / max(count - 1, 1), torch.float64), samples.dtype)
    numbers, shift = nd.iota(count), samples.unsqueeze(-1)
    starts = converted((numbers + shift) * step, torch.int64) - converted(shift * step, torch.int64)
    return torch.where(numbers == count - 1, last, starts.clamp(0, last))


def fractionally_pooled(
    x: Tensor, count: int, kernel: List[int], output_size: List[int], samples: Tensor
) -> Tuple[Tensor, Tensor]:
    check_spatial(x, count, "fractional pooling")
    assert len(kernel) == count and len(output_size) == count, "the sizes need {} values".format(
        count
    )
    assert is_float(x.dtype) and samples.dtype == x.dtype, "pooling needs floats of one dtype"
    leading = x.dim() - count
    samples = samples.narrow(0, 0, x.size(0)) if leading == 2 else samples[0]
    check_same_sizes(samples.size(), x.size()[:leading] + [count], "the random samples")
    sizes = x.size()[:leading] + output_size + kernel
    check_sizes(sizes)
    places = coordinates(sizes)[:leading]
    offsets = nd.fill(sizes, 0, torch.int64)
    for d in range(count):
        size, last = x.size(leading + d), x.size(leading + d) - kernel[d]
        fits = kernel[d] > 0 and last >= max(output_size[d] - 1, 0)
        assert fits, "{} windows of {} do not fit sizes {}".format(output_size, kernel, x.size())
        own = samples.select(-1, 1 - d if count == 2 else d)
        starts = fractional_starts(own, last, output_size[d])
        for _ in range(d):
            starts = starts.unsqueeze(-2)
        places.append(spread(starts, 0, sizes) + along(nd.iota(kernel[d]), x.dim() + d, sizes))
        offsets = offsets * size + places[-1]
    return window_maxima(nd.gather(x, places), offsets, count, element_count(x.size()[leading:]))


def fractional_max_pool2d(
    self: Tensor, kernel_size: List[int], output_size: List[int], random_samples: Tensor
) -> Tuple[Tensor, Tensor]:
    return fractionally_pooled(self, 2, kernel_size, output_size, random_samples)


def fractional_max_pool3d(
    self: Tensor, kernel_size: List[int], output_size: List[int], random_samples: Tensor
) -> Tuple[Tensor, Tensor]:
    return fractionally_pooled(self, 3, kernel_size, output_size, random_samples)


def unpooled(x: Tensor, count: int, indices: Tensor, output_size: List[int]) -> Tensor:
    check_spatial(x, count, "unpooling")
    assert indices.dtype == torch.int64, "unpooling needs int64 indices"
    assert len(output_size) == count, "the output size needs {} values".format(count)
    check_same_sizes(indices.size(), x.size(), "the indices")
    sizes = x.size()[:-count] + [output_size[d] for d in range(count)]
    check_sizes(sizes)
    planes = nd.fill(sizes[:-count] + [nd.as_size(element_count(sizes[-count:]))], 0, x.dtype)
    planes.scatter_(-1, indices.flatten(-count), x.flatten(-count))
    result = nd.reshape(planes, sizes, False)
    return in_format_of(x, result) if count == 2 and x.dim() == 4 else result


@no_kernel_for("bool", "integer", "complex", "unpromoted")
def max_unpool2d(self: Tensor, indices: Tensor, output_size: List[int]) -> Tensor:
    return unpooled(self, 2, indices, output_size)


@no_kernel_for("bool", "integer", "complex", "unpromoted")
def max_unpool3d(
    self: Tensor, indices: Tensor, output_size: List[int], stride: List[int], padding: List[int]
) -> Tensor:
    assert len(stride) == 3 and len(padding) == 3, "the stride and the padding need 3 values"
    assert min(stride) > 0, "the strides must be positive"
    return unpooled(self, 3, indices, output_size)
