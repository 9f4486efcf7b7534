"""torchvision's operators on boxes: suppression, and pooling over regions."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import largest_finite
from ..core.promotion import converted, is_float, widened
from ..core.sizes import check_sizes
from ..shape.views import along, rearranged


def torchvision__nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    assert dets.dim() == 2 and dets.size(1) == 4, "nms needs boxes of sizes [N, 4]"
    assert scores.dim() == 1 and scores.size(0) == dets.size(0), "nms needs a score for each box"
    assert dets.dtype == scores.dtype, "nms needs boxes and scores of one dtype"
    order = torch.sort(scores, stable=True, dim=0, descending=True)[1]
    left, top, right, bottom = [widened(dets).select(1, d).index_select(0, order) for d in range(4)]
    areas = (right - left) * (bottom - top)
    alive = nd.fill(order.size(), True, torch.bool)
    for i in range(nd.opaque(order.size(0))):
        if bool(nd.load(alive, [i])):
            width = right[i + 1 :].minimum(right[i]) - left[i + 1 :].maximum(left[i])
            height = bottom[i + 1 :].minimum(bottom[i]) - top[i + 1 :].maximum(top[i])
            shared = width.clamp(min=0) * height.clamp(min=0)
            overlap = converted(shared / (areas[i] + areas[i + 1 :] - shared), torch.float64)
            alive[i + 1 :].masked_fill_(overlap > iou_threshold, False)
    return order.masked_select(alive)


def region_sizes(x: Tensor, rois: Tensor, height: int, width: int, by_position: bool) -> List[int]:
    assert x.dim() == 4 and x.size(2) * x.size(3) > 0, "regions need images of sizes [N, C, H, W]"
    assert rois.dim() == 2 and rois.size(1) == 5, "regions must have sizes [K, 5]"
    assert is_float(x.dtype) and rois.dtype == x.dtype, "regions need floats of one dtype"
    assert min(height, width) > 0, "the pooled sizes must be positive"
    check_sizes([height, width])
    bins = height * width if by_position else 1
    assert x.size(1) % bins == 0, "the channels must be a multiple of the number of bins"
    sizes = [rois.size(0), x.size(1) // bins, height, width]
    check_sizes(sizes)
    return sizes


def region_channels(sizes: List[int], by_position: bool) -> Tensor:
    """Which channel each bin reads. The sizes start with the channels, rows and columns."""
    channel, row, column = [along(nd.iota(sizes[d]), d, sizes) for d in range(3)]
    return (channel * sizes[1] + row) * sizes[2] + column if by_position else channel


def region_taps(
    x: Tensor, roi: Tensor, channels: int, rows: Tensor, columns: Tensor, by_position: bool
) -> Tensor:
    """Takes each axis's places as [bin, tap], and gives [channel, bins..., taps...]."""
    image = int(roi[0])
    assert image >= 0 and image < x.size(0), "a region is in image {} of {}".format(
        image, x.size(0)
    )
    sizes = [channels, rows.size(0), columns.size(0), rows.size(1), columns.size(1)]
    check_sizes(sizes)
    down = nd.view(rows.clamp(0, x.size(2) - 1), sizes, [0, 0], [(1, 0, 1), (3, 1, 1)])
    across = nd.view(columns.clamp(0, x.size(3) - 1), sizes, [0, 0], [(2, 0, 1), (4, 1, 1)])
    return widened(nd.gather(x[image], [region_channels(sizes, by_position), down, across]))


def over_rows(table: Tensor) -> Tensor:
    return rearranged(table, [0, -1, 1, -1])


def over_columns(table: Tensor) -> Tensor:
    return rearranged(table, [0, -1, 1])


def aligned_taps(
    start: Tensor, length: Tensor, bins: int, samples: int, size: int
) -> Tuple[Tensor, Tensor]:
    """Along one axis, the places and weights of two taps for each sample of each bin."""
    count = samples if samples > 0 else max(int((length / bins).ceil()), 0)
    check_sizes([bins, 2, count])
    tap, step = nd.iota(2 * count), length / bins
    place = (
        start
        + nd.iota(bins).unsqueeze(1) * step
        + (converted(tap >> 1, step.dtype) + 0.5) * step / count
    )
    inside = place.clamp(0, size - 1)
    weights = torch.where(tap & 1 == 1, inside.frac(), torch.ones_like(inside) - inside.frac())
    outside = (place < -1) | (place > size)
    return converted(inside, torch.int64) + (tap & 1), torch.where(outside, 0, weights)


def aligned_regions(
    x: Tensor,
    rois: Tensor,
    scale: float,
    height: int,
    width: int,
    samples: int,
    centred: bool,
    by_position: bool,
) -> Tensor:
    result = nd.empty(region_sizes(x, rois, height, width, by_position), x.dtype)
    for k in range(nd.opaque(rois.size(0))):
        corners = widened(rois[k][1:]) * scale - (0.5 if centred else 0.0)
        extent = corners[2:] - corners[:2] if centred else (corners[2:] - corners[:2]).clamp(min=1)
        rows, down = aligned_taps(corners[1], extent[1], height, samples, x.size(2))
        columns, across = aligned_taps(corners[0], extent[0], width, samples, x.size(3))
        taps = region_taps(x, rois[k], result.size(1), rows, columns, by_position)
        total = (taps * over_rows(down) * over_columns(across)).sum([3, 4])
        count = rows.size(1) * columns.size(1) // 4
        result[k].copy_(total / (count if by_position else max(count, 1)))
    return result


def channel_mapping(sizes: List[int]) -> Tensor:
    return nd.dense(converted(region_channels(sizes[1:], True), torch.int32).expand(sizes))


def torchvision__roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    return aligned_regions(
        input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned, False
    )


def torchvision__ps_roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
) -> Tuple[Tensor, Tensor]:
    result = aligned_regions(
        input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, True, True
    )
    return result, channel_mapping(result.size())


def bin_taps(ends: Tensor, bins: int, size: int, by_position: bool) -> Tuple[Tensor, Tensor]:
    """Along one axis, the places in each bin, and which of them count."""
    first, last = (ends + ends.sign() * 0.5).trunc().unbind(0)
    step = (last - first + int(not by_position)).clamp(min=1) / bins
    limit, number = size - int(by_position), nd.iota(bins).unsqueeze(1)
    start = converted((number * step).floor() + first, torch.int64).clamp(0, limit)
    end = converted(((number + 1) * step).ceil() + first, torch.int64).clamp(0, limit)
    places = start + nd.iota(nd.as_size(max(int((end - start).max()), 1)))
    return places, places < end


def pooled_regions(
    x: Tensor, rois: Tensor, scale: float, height: int, width: int, by_position: bool
) -> Tuple[Tensor, Tensor]:
    """Means by position; otherwise maxima, with the place of the first or else -1."""
    result = nd.empty(region_sizes(x, rois, height, width, by_position), x.dtype)
    where = channel_mapping(result.size())
    for k in range(nd.opaque(rois.size(0))):
        corners = widened(rois[k][1:]) * scale
        rows, down = bin_taps(corners[1::2], height, x.size(2), by_position)
        columns, across = bin_taps(corners[::2], width, x.size(3), by_position)
        taps = region_taps(x, rois[k], result.size(1), rows, columns, by_position)
        counts = over_rows(down) & over_columns(across)
        area = counts.sum([2, 3])
        if by_position:
            result[k].copy_(torch.where(counts, taps, 0).sum([3, 4]) / area.clamp(min=1))
        else:
            floor = -largest_finite(torch.float32)
            values = torch.where(counts & (taps > floor), taps, floor)
            best = values.amax([3, 4], True)
            places = over_rows(rows) * x.size(3) + over_columns(columns)
            first = torch.where(values == best, places, 1 << 62).amin([3, 4])
            result[k].copy_(torch.where(area > 0, best.flatten(2), 0))
            where[k].copy_(torch.where(best.flatten(2) > floor, first, -1))
    return result, where


def torchvision__roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> Tuple[Tensor, Tensor]:
    return pooled_regions(input, rois, spatial_scale, pooled_height, pooled_width, False)


def torchvision__ps_roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> Tuple[Tensor, Tensor]:
    return pooled_regions(input, rois, spatial_scale, pooled_height, pooled_width, True)
