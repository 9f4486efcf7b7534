"""Sampling an image or a volume at the points of a grid, which run from -1 to 1 across it."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float, widened
from ..core.sizes import check_same_sizes, check_sizes, surely
from ..indexing.indexing import coordinates, spread
from ..shape.views import along, broadcast
from .activations import hardtanh
from .resampling import cubic_filter, in_memory


def folded_inside(
    position: Tensor, size: int, padding: str, aligned: bool, is_volume: bool
) -> Tensor:
    """Moves a position to the element that the padding shows there. NaN goes to an edge."""
    if padding == "zeros":
        return position
    if padding == "reflection":
        margin, period = (0.0, 2 * size - 2) if aligned else (0.5, 2 * size)
        distance = (position + margin).abs()
        # LibTorch's remainder is exact for volumes only.
        x = widened(distance) if is_volume else distance
        rest = converted(x - (x / period).trunc() * period, position.dtype)
        position = rest.minimum(period - rest) - margin
    inside = hardtanh(position, 0, size - 1)  # Unlike clamp, it has no gradient on an edge.
    return torch.where(position.isnan(), size - 1 if is_volume else 0, inside)


def grid_position(grid: Tensor, size: int, aligned: bool) -> Tensor:
    return (grid + 1) * ((size - int(aligned)) / 2) - (0.0 if aligned else 0.5)


def grid_taps(
    grid: Tensor, size: int, taps: int, padding: str, aligned: bool
) -> Tuple[List[Tensor], List[Tensor]]:
    """The places and weights of one axis, for each tap. A place in the zero padding is -1.

    As in LibTorch, positions and weights have only the grid's own precision."""
    is_volume = grid.dim() == 4
    position = grid_position(grid, size, aligned)
    if taps < 4:
        position = folded_inside(position, size, padding, aligned, is_volume)
    below = position.round() if taps == 1 else position.floor()
    fraction = position - below
    places: List[Tensor] = []
    weights: List[Tensor] = []
    for tap in range(taps):
        spot = below + (tap - taps // 4)
        if taps == 4:
            spot = folded_inside(spot, size, padding, aligned, False)
        place = converted(spot, torch.int32)
        places.append(torch.where(place < size, place.clamp(min=-1), -1))
        if taps == 1:
            weights.append(nd.fill(place.size(), 1, grid.dtype))
        else:
            weight = (
                cubic_filter(tap - 1 - fraction, -0.75)
                if taps == 4
                else [1 - fraction, fraction][tap]
            )
            weights.append(torch.where(places[-1] < 0, 0, weight) if is_volume else weight)
    return places, weights


def for_all_channels(parts: List[Tensor], sizes: List[int]) -> List[Tensor]:
    """They are computed together, and once."""
    table = in_memory(nd.concat([part.unsqueeze(0) for part in parts], 0))
    return [broadcast(table[i].unsqueeze(1), sizes) for i in range(len(parts))]


def grid_values(x: Tensor, leading: List[Tensor], places: List[Tensor]) -> Tensor:
    signs = places[0]
    for place in places[1:]:
        signs = signs | place
    indices = leading + [converted(place.clamp(min=0), torch.int64) for place in places]
    return torch.where(signs < 0, 0, widened(nd.gather(x, indices)))


def interpolated(
    x: Tensor, leading: List[Tensor], tables: List[Tuple[List[Tensor], List[Tensor]]]
) -> Tensor:
    """`leading` are the indices of the batch and the channels."""
    axes, taps = len(tables), len(tables[0][0])
    terms: List[Tensor] = []
    for corner in range(int(taps**axes)):
        places = [tables[d][0][corner // int(taps**d) % taps] for d in range(axes)]
        terms.append(grid_values(x, leading, places))
    for _, weights in tables:
        sums: List[Tensor] = []
        for i in range(len(terms)):
            term = terms[i] * weights[i % taps]
            sums.append(term if i % taps == 0 else sums.pop() + term)
        terms = sums
    return converted(terms[0], x.dtype)


def check_grid(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int
) -> Tuple[int, str]:
    """Gives the number of taps along an axis, and the padding's name."""
    axes = input.dim() - 2
    assert axes == 2 or axes == 3, "grid_sample needs a tensor of rank 4 or 5"
    assert is_float(input.dtype) and grid.dtype == input.dtype, (
        "grid_sample needs floats of one dtype"
    )
    check_same_sizes(grid.size(), [input.size(0)] + grid.size()[1 : axes + 1] + [axes], "the grid")
    assert grid.dim() == input.dim(), "the grid needs rank {}".format(input.dim())
    assert interpolation_mode >= 0 and interpolation_mode < 5 - axes, "the mode does not exist"
    assert padding_mode >= 0 and padding_mode < 3, "the padding mode does not exist"
    nd.prefer_constant(interpolation_mode)
    nd.prefer_constant(padding_mode)
    for size in input.size()[2:]:
        assert size > 0 and size < 1 << 31, "sizes {} cannot be sampled".format(input.size())
    return [2, 1, 4][interpolation_mode], ["zeros", "border", "reflection"][padding_mode]


def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    axes = input.dim() - 2
    taps, padding = check_grid(input, grid, interpolation_mode, padding_mode)
    tables: List[Tuple[List[Tensor], List[Tensor]]] = []
    for d in range(axes):
        points = grid.select(-1, axes - 1 - d)
        tables.append(grid_taps(points, input.size(2 + d), taps, padding, align_corners))

    sizes = input.size()[:2] + grid.size()[1:-1]
    check_sizes(sizes)
    if nd.is_known(sizes[1]) and surely(sizes[1] > 0 and sizes[1] <= 4 and taps**axes <= 4):
        # One kernel then finds each point's taps and reads all channels, and needs no tables.
        batch = coordinates(grid.size()[:-1])[0]
        planes = [interpolated(input[:, c], [batch], tables).unsqueeze(1) for c in range(sizes[1])]
        return nd.dense(nd.concat(planes, 1))
    tables = [(for_all_channels(own[0], sizes), for_all_channels(own[1], sizes)) for own in tables]
    return nd.dense(interpolated(input, coordinates(sizes)[:2], tables))


def grid_sampler_2d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    assert input.dim() == 4, "grid_sampler_2d needs a tensor of rank 4"
    return grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


def grid_sampler_3d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    assert input.dim() == 5, "grid_sampler_3d needs a tensor of rank 5"
    return grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


def affine_grid_generator(theta: Tensor, size: List[int], align_corners: bool) -> Tensor:
    assert theta.dim() == 3 and is_float(theta.dtype), "affine_grid needs matrices of floats"
    assert len(size) == 4 or len(size) == 5, "affine_grid needs 4 or 5 sizes"
    nd.prefer_constant(len(size))
    axes = len(size) - 2
    check_same_sizes(theta.size(), [size[0], axes, axes + 1], "affine_grid's matrices")
    sizes = [size[0], axes] + size[2:]
    check_sizes(sizes)
    matrices = widened(theta)
    grid = spread(matrices.select(2, axes), 0, sizes)
    for d in range(2, len(sizes)):
        count = sizes[d]
        doubled = converted(nd.iota(count) * 2 - (count - 1), matrices.dtype)
        line = in_memory(doubled / max(count - int(align_corners), 1))
        grid = grid + spread(matrices.select(2, axes + 1 - d), 0, sizes) * along(line, d, sizes)
    return nd.dense(converted(grid, theta.dtype).movedim(1, -1))
