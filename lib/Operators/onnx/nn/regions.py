"""ONNX's sampling at the places of a grid, and its operators on boxes."""

from typing import List, Optional

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes
from ...indexing.indexing import nonzero_offsets
from ...torchvision.regions import (
    aligned_regions,
    aligned_taps,
    over_columns,
    over_rows,
    pooled_regions,
    region_sizes,
    region_taps,
    torchvision__nms,
)
from ..numbers import integers_in, sole_int, sole_number


def onnx__GridSample(
    X: Tensor,
    grid: Tensor,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Tensor:
    interpolation = {"linear": 0, "bilinear": 0, "nearest": 1, "cubic": 2, "bicubic": 2}[mode]
    padding = ["zeros", "border", "reflection"].index(padding_mode)
    if X.dim() != 4 and (X.dim() != 5 or interpolation == 2):
        nd.refuse("only images can be sampled, and volumes unless the mode is cubic")
    points = widened(grid)
    dtype = torch.float64 if X.dtype == torch.float64 else points.dtype
    x, points = converted(X, dtype), converted(points, dtype)
    return converted(
        torch.grid_sampler(x, points, interpolation, padding, align_corners != 0), X.dtype
    )


def onnx__AffineGrid(theta: Tensor, size: Tensor, align_corners: int = 0) -> Tensor:
    return torch.affine_grid_generator(theta, integers_in(size), align_corners != 0)


def largest_taps(
    x: Tensor, rois: Tensor, scale: float, bins: List[int], samples: int, centred: bool
) -> Tensor:
    """ONNX takes the largest of the weighted elements around each sample, and not their sum."""
    result = nd.empty(region_sizes(x, rois, bins[0], bins[1], False), x.dtype)
    for k in range(nd.opaque(rois.size(0))):
        corners = rois[k][1:] * scale - (0.5 if centred else 0.0)
        extent = corners[2:] - corners[:2] if centred else (corners[2:] - corners[:2]).clamp(min=1)
        rows, down = aligned_taps(corners[1], extent[1], bins[0], samples, x.size(2))
        columns, across = aligned_taps(corners[0], extent[0], bins[1], samples, x.size(3))
        taps = region_taps(x, rois[k], x.size(1), rows, columns, False)
        best = nd.reduce("max", taps * (over_rows(down) * over_columns(across)), 2)
        result[k].copy_(best.masked_fill(torch.tensor(rows.numel() * columns.numel() == 0), 0))
    return result


def onnx__RoiAlign(
    X: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    coordinate_transformation_mode: str = "output_half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Tensor:
    """The default is what opset 10 does. Later ones have the attribute, with another default."""
    centred = ["output_half_pixel", "half_pixel"].index(coordinate_transformation_mode) == 1
    assert mode == "avg" or mode == "max", "there is no mode {}".format(mode)
    x, height, width = widened(X), output_height, output_width
    boxes = torch.cat([converted(part, x.dtype) for part in [batch_indices.unsqueeze(1), rois]], 1)
    if mode == "max":
        y = largest_taps(x, boxes, spatial_scale, [height, width], sampling_ratio, centred)
    else:
        y = aligned_regions(x, boxes, spatial_scale, height, width, sampling_ratio, centred, False)
    return converted(y, X.dtype)


def onnx__MaxRoiPool(
    X: Tensor, rois: Tensor, pooled_shape: List[int], spatial_scale: float = 1.0
) -> Tensor:
    assert len(pooled_shape) == 2, "MaxRoiPool needs a height and a width"
    return pooled_regions(X, rois, spatial_scale, pooled_shape[0], pooled_shape[1], False)[0]


def ordered_corners(boxes: Tensor, is_centred: bool) -> Tensor:
    first, second = boxes[:, :, :2], boxes[:, :, 2:]
    if is_centred:
        return torch.cat([first - second / 2, first + second / 2], 2)
    return torch.cat([first.minimum(second), first.maximum(second)], 2)


def onnx__NonMaxSuppression(
    boxes: Tensor,
    scores: Tensor,
    max_output_boxes_per_class: Optional[Tensor] = None,
    iou_threshold: Optional[Tensor] = None,
    score_threshold: Optional[Tensor] = None,
    center_point_box: int = 0,
) -> Tensor:
    assert scores.dim() == 3, "the scores need a batch, classes and boxes"
    batch, classes, count = scores.size()
    check_same_sizes(boxes.size(), [batch, count, 4], "the boxes")
    limit = 0 if max_output_boxes_per_class is None else sole_int(max_output_boxes_per_class)
    limit = nd.as_size(min(max(limit, 0), count))
    overlap = 0.0 if iou_threshold is None else float(sole_number(iou_threshold))
    corners = ordered_corners(boxes, center_point_box != 0)
    result, total = nd.empty([batch * classes * limit, 3], torch.int64), 0
    for turn in range(nd.opaque(batch * classes if limit > 0 else 0)):
        image, kind = turn // classes, turn % classes
        own, places = scores[image, kind], nd.iota(count)
        if score_threshold is not None:
            places = nonzero_offsets(own > sole_number(score_threshold))
        kept = places[torchvision__nms(corners[image][places], own[places], overlap)[:limit]]
        rows = result.narrow(0, total, kept.size(0))
        rows[:, 0].fill_(image)
        rows[:, 1].fill_(kind)
        rows[:, 2].copy_(kept)
        total += kept.size(0)
    return result[:total]
