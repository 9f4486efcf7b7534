"""Operators that cut images into patches, one to a column, and add such patches up again."""

from typing import List

from torch import Tensor

from ..core import nd
from ..core.creation import filled
from ..core.sizes import check_sizes, check_spatial
from ..core.tags import no_kernel_for
from ..shape.padding import constant_pad_nd
from ..shape.views import origin, window


def patch_counts(
    image: List[int], kernel: List[int], dilation: List[int], padding: List[int], stride: List[int]
) -> List[int]:
    for pair in [image, kernel, dilation, padding, stride]:
        assert len(pair) == 2, "patches need a value for height and for width, got {}".format(pair)
        check_sizes(pair)
    counts: List[int] = []
    for d in range(2):
        positive = kernel[d] > 0 and dilation[d] > 0 and stride[d] > 0
        assert positive, "the kernel size, the dilation and the stride must be positive"
        check_sizes([kernel[d], dilation[d]])
        room = image[d] + 2 * padding[d] - dilation[d] * (kernel[d] - 1) - 1
        assert room >= 0, "a patch of {} does not fit an image of {}".format(kernel, image)
        counts.append(room // stride[d] + 1)
    return counts


def patches_of(
    x: Tensor, kernel: List[int], counts: List[int], dilation: List[int], stride: List[int]
) -> Tensor:
    """The view [..., place in the patch (2), patch (2)]."""
    outer = x.dim() - 2
    walks = [(d, d, 1) for d in range(outer)]
    for d in range(2):
        walks += [(outer + d, outer + d, dilation[d]), (outer + 2 + d, outer + d, stride[d])]
    sizes = x.size()[:outer] + [kernel[0], kernel[1]] + counts
    check_sizes(sizes)
    return nd.view(x, sizes, origin(x), walks)


@no_kernel_for("integer")
def im2col(
    self: Tensor, kernel_size: List[int], dilation: List[int], padding: List[int], stride: List[int]
) -> Tensor:
    check_spatial(self, 2, "unfold")
    counts = patch_counts(self.size()[-2:], kernel_size, dilation, padding, stride)
    x = self
    if padding[0] > 0 or padding[1] > 0:
        x = constant_pad_nd(self, [padding[1], padding[1], padding[0], padding[0]], 0)
    return (
        nd.dense(patches_of(x, kernel_size, counts, dilation, stride)).flatten(-2).flatten(-4, -2)
    )


@no_kernel_for("integer")
def col2im(
    self: Tensor,
    output_size: List[int],
    kernel_size: List[int],
    dilation: List[int],
    padding: List[int],
    stride: List[int],
) -> Tensor:
    check_spatial(self, 1, "fold")
    counts = patch_counts(output_size, kernel_size, dilation, padding, stride)
    columns = self.unflatten(-1, counts).unflatten(-3, [-1, kernel_size[0], kernel_size[1]])
    sizes = columns.size()[:-4] + [output_size[d] + 2 * padding[d] for d in range(2)]
    image = filled(sizes, 0, self.dtype, None)
    patches = patches_of(image, kernel_size, counts, dilation, stride)
    for i in range(nd.opaque(kernel_size[0])):
        for j in range(nd.opaque(kernel_size[1])):
            sums = patches.select(-4, i).select(-3, j)
            nd.copy(sums, sums + columns.select(-4, i).select(-3, j))
    for d in range(2):
        image = window(image, image.dim() - 2 + d, padding[d], output_size[d])
    return nd.dense(image)
