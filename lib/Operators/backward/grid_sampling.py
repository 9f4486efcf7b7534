"""The gradients of sampling at a grid's points, and of an affine grid."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, widened
from ..indexing.indexing import coordinates
from ..nn.grid_sampling import check_grid, for_all_channels, grid_position, grid_taps, interpolated
from .gradients import if_wanted, incoming


def fold_slopes(position: Tensor, size: int, padding: str, aligned: bool) -> Tensor:
    """Those of `folded_inside`: 0 on and beyond an edge, and -1 in a mirror image."""
    signs = torch.ones_like(position)
    if padding == "zeros":
        return signs
    if padding == "reflection":
        margin, period = (0.0, 2 * size - 2) if aligned else (0.5, 2 * size)
        rest = (position + margin).remainder(max(period, 1))
        signs = torch.where(rest * 2 < period, signs, -signs)
        position = rest.minimum(period - rest) - margin
    return torch.where((position > 0) & (position < size - 1), signs, 0)


def cubic_slopes(distance: Tensor) -> Tensor:
    """Those of Keys's filter, with the parameter -0.75."""
    d = distance.abs()
    return torch.where(d <= 1, (d * 3.75 - 4.5) * d, (d * -2.25 + 7.5) * d - 6) * distance.sign()


def tap_slopes(grid: Tensor, size: int, taps: int, padding: str, aligned: bool) -> List[Tensor]:
    """How the weight of each tap changes with one coordinate of the grid."""
    position, stretch = grid_position(grid, size, aligned), (size - int(aligned)) / 2
    if taps == 1:
        return [torch.zeros_like(grid)]
    if taps == 2:
        slopes = fold_slopes(position, size, padding, aligned) * stretch
        return [-slopes, slopes]
    fraction = position - position.floor()
    return [cubic_slopes(fraction + (1 - tap)) * stretch for tap in range(taps)]


def to_image(
    g: Tensor, sizes: List[int], tables: List[Tuple[List[Tensor], List[Tensor]]]
) -> Tensor:
    axes, taps = len(tables), len(tables[0][0])
    total = nd.fill(sizes, 0, g.dtype)
    for corner in range(int(taps**axes)):
        indices, shares = coordinates(g.size())[:2], g
        for d in range(axes):
            tap = corner // int(taps**d) % taps
            place = tables[d][0][tap]
            indices.append(converted(place.clamp(min=0), torch.int64))
            shares = shares * torch.where(place < 0, 0, tables[d][1][tap])
        nd.scatter(total, indices, shares, "sum")
    return total


def sampler_gradients(
    grad: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: int,
    padding_mode: int,
    aligned: bool,
    is_wanted: bool,
) -> Tuple[Tensor, Tensor]:
    """LibTorch gives the grid's gradient whether it is wanted or not."""
    taps, padding = check_grid(input, grid, mode, padding_mode)
    g, x = incoming(grad, input.size()[:2] + grid.size()[1:-1]), widened(input)
    axes, sizes = x.dim() - 2, g.size()
    lines = [widened(grid).select(-1, axes - 1 - d) for d in range(axes)]
    tables = [grid_taps(lines[d], x.size(2 + d), taps, padding, aligned) for d in range(axes)]
    tables = [(for_all_channels(own[0], sizes), for_all_channels(own[1], sizes)) for own in tables]
    of_grid: List[Tensor] = []
    for d in range(axes):
        slopes = for_all_channels(
            tap_slopes(lines[d], x.size(2 + d), taps, padding, aligned), sizes
        )
        sloped = tables[:d] + [(tables[d][0], slopes)] + tables[d + 1 :]
        of_grid.insert(0, (interpolated(x, coordinates(sizes)[:2], sloped) * g).sum([1]))
    own = if_wanted(is_wanted, to_image(g, x.size(), tables), input.dtype)
    return own, nd.dense(converted(torch.stack(of_grid, -1), grid.dtype))


def grid_sampler_2d_backward(
    grad_output: Tensor,
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: bool,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor]:
    assert input.dim() == 4, "grid_sampler_2d needs a tensor of rank 4"
    return sampler_gradients(
        grad_output, input, grid, interpolation_mode, padding_mode, align_corners, output_mask[0]
    )


def grid_sampler_3d_backward(
    grad_output: Tensor,
    input: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: bool,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor]:
    assert input.dim() == 5, "grid_sampler_3d needs a tensor of rank 5"
    return sampler_gradients(
        grad_output, input, grid, interpolation_mode, padding_mode, align_corners, output_mask[0]
    )


def affine_grid_generator_backward(grad: Tensor, size: List[int], align_corners: bool) -> Tensor:
    axes = grad.dim() - 2
    assert axes in [2, 3] and len(size) == axes + 2, "affine_grid needs 4 or 5 sizes"
    image = [size[2 + d] for d in range(axes)]
    g = incoming(grad, [size[0]] + image + [axes]).flatten(1, axes)
    identity = torch.eye(axes, axes + 1, dtype=g.dtype).unsqueeze(0)
    points = torch.affine_grid_generator(identity, [1, 1] + image, align_corners).flatten(0, axes)
    return converted(g.transpose(1, 2).matmul(torch.constant_pad_nd(points, [0, 1], 1)), grad.dtype)
