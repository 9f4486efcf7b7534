"""3 by 3 convolutions by Winograd's F(4, 3), with a quarter of the multiplications.

Each tile of 6 by 6 inputs, and each filter, is evaluated as a polynomial at 0, 1, -1, 2, -2 and
infinity. The values are multiplied, and interpolation gives 4 by 4 outputs. A video is
transformed frame by frame, and the product also sums over the kernel's frames.

The rounding error of each input reaches its whole tile, so an output whose window holds only zeros
is not zero. That is why it needs `--precision fast`.
"""

from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import element_count, surely
from ..shape.views import window


def tile_count(size: int) -> int:
    """For an input of this size, its padding included."""
    return (size + 1) // 4


def suits_winograd(
    sizes: List[int], weight: Tensor, stride: List[int], dilation: List[int], groups: int
) -> bool:
    """The transformed filters take four times the memory, so enough tiles must share them."""
    # On a GPU its test for NaN would be a wait.
    if not nd.allows_fast_methods() or nd.on_gpu() or nd.for_exit():
        return False
    if len(sizes) not in [2, 3] or weight.dtype != torch.float32 or not nd.is_saved(weight):
        return False
    for number in stride + dilation + [groups]:
        if not surely(number == 1):
            return False
    if not (
        surely(weight.size(-2) == 3)
        and surely(weight.size(-1) == 3)
        and surely(min(weight.size(0), weight.size(1)) >= 16)
    ):
        return False
    tiles = tile_count(sizes[-2]) * tile_count(sizes[-1])
    widest = 512 if surely(tiles >= 49) else 128 if surely(tiles < 16) else 256
    return surely(weight.size(0) * weight.size(1) <= widest * widest) and not surely(tiles < 4)


def takes_winograd(x: Tensor, height: int, width: int) -> bool:
    """An infinity or a NaN would spread over its whole tile, and a huge number might become one."""
    tiles = tile_count(x.size(-2)) * tile_count(x.size(-1))
    if tiles * x.size(0) * element_count(x.size()[2:-2]) < 16 or 8 * tiles > height * width:
        return False
    peaks = nd.reduce("max", x.movedim(1, -2).abs(), 2)
    return float(nd.reduce("max", peaks, peaks.dim())) < 1e20


def transformed_filters(weight: Tensor, dim: int) -> Tensor:
    a, b, c = [weight.select(dim, i) for i in range(3)]
    even, odd = a / 24 + c / 6, b / 12
    return torch.stack(
        [a / 4, (a + c + b) / -6, (a + c - b) / -6, even + odd, even - odd, c * 1], dim
    )


def transformed_tiles(x: Tensor, dim: int, place: int) -> Tensor:
    a, b, c, d, e, f = [window(x, dim, i, tile_count(x.size(dim)), 4) for i in range(6)]
    even, odd, near, far = e - c * 4, d - b * 4, e - c, (d - b) * 2
    return torch.stack(
        [(a - c) * 4 + near, even + odd, even - odd, near + far, near - far, f - d - far * 2],
        place,
    )


def interpolated_tiles(products: Tensor, dim: int) -> Tensor:
    a, b, c, d, e, f = [products.select(0, i) for i in range(6)]
    inner, outer, inner_gap, outer_gap = b + c, d + e, b - c, d - e
    return torch.stack(
        [
            a + inner + outer,
            inner_gap + outer_gap * 2,
            inner + outer * 4,
            inner_gap + outer_gap * 8 + f,
        ],
        dim,
    )


def winograd_convolved(x: Tensor, weight: Tensor) -> Tensor:
    """Takes an input that is padded to whole tiles, and gives whole tiles with channels last."""
    row = x.dim() - 3  # Where the rows are, with channels last.
    kernels = weight.permute([2, 3, 1, 0] if row == 1 else [3, 4, 1, 2, 0])
    filters = transformed_filters(transformed_filters(kernels, 0), 1)
    tiles = transformed_tiles(transformed_tiles(x.movedim(1, -1), row, 0), row + 2, 1)
    products = nd.contract(tiles if row == 1 else tiles.unfold(3, weight.size(2), 1), filters, 2)
    y = interpolated_tiles(interpolated_tiles(products, row + 2), row + 3)
    return nd.reshape(y, y.size()[:row] + [4 * y.size(row), 4 * y.size(row + 2), y.size(-1)], False)
