"""Convolutions, as ONNX's Conv and ConvTranspose and as linalg's named operations."""

from typing import List, Optional

from torch import Tensor

from ..core import nd
from ..core.promotion import is_float, is_narrow_float
from ..core.roles import variant_of
from ..core.sizes import per_dimension, surely
from ..nn.convolution import convolution_layer, convolved
from ..nn.transposed_convolution import transposed_layer
from .whole import are_known, as_batch, has_onnx_kernels, one, unbatched


@variant_of(convolution_layer, "onnx")
def onnx_convolution(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    before: List[int],
    after: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    y = convolution_layer(count, input, weight, bias, stride, before, after, dilation, groups)
    if not has_onnx_kernels(input) or not are_known(stride + before + after + dilation + [groups]):
        return y
    pads = per_dimension(before, count, "padding") + per_dimension(after, count, "padding")
    options = (
        ("strides", per_dimension(stride, count, "stride")),
        ("dilations", per_dimension(dilation, count, "dilation")),
        ("pads", pads),
        ("group", groups),
    )
    inputs = (as_batch(input, count), weight, bias)
    return unbatched(one("Conv", inputs, options, as_batch(y, count)), y)


@variant_of(transposed_layer, "onnx")
def onnx_transposed_convolution(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    groups: int,
    dilation: List[int],
) -> Tensor:
    y = transposed_layer(
        count, input, weight, bias, stride, padding, output_padding, groups, dilation
    )
    numbers = stride + padding + output_padding + dilation + [groups]
    if not has_onnx_kernels(input) or not are_known(numbers):
        return y
    steps, cuts = per_dimension(stride, count, "stride"), per_dimension(padding, count, "padding")
    extras = per_dimension(output_padding, count, "output_padding")
    if max([extras[d] - steps[d] for d in range(count)]) >= 0:  # ONNX Runtime gets these wrong.
        return y
    options = (
        ("strides", steps),
        ("dilations", per_dimension(dilation, count, "dilation")),
        ("pads", cuts + cuts),
        ("output_padding", extras),
        ("group", groups),
    )
    inputs = (as_batch(input, count), weight, bias)
    return unbatched(one("ConvTranspose", inputs, options, as_batch(y, count)), y)


def grouped_convolution(
    x: Tensor, weight: Tensor, stride: List[int], dilation: List[int], groups: int, y: Tensor
) -> Tensor:
    """Of images."""
    inputs = (
        x.unflatten(1, [groups, weight.size(1)]),
        weight.unflatten(0, [groups, weight.size(0) // groups]),
    )
    options = (("strides", stride), ("dilations", dilation))
    model = y.unflatten(1, [groups, weight.size(0) // groups])
    return one("linalg.conv_2d_ngchw_gfchw", inputs, options, model).flatten(1, 2)


@variant_of(convolved, "linalg")
def linalg_convolution(
    x: Tensor,
    weight: Tensor,
    stride: List[int],
    dilation: List[int],
    groups: int,
    as_bytes: bool = False,
) -> Tensor:
    y, count = convolved(x, weight, stride, dilation, groups, as_bytes), x.dim() - 2
    is_plain = x.dtype == weight.dtype and is_float(x.dtype) and not is_narrow_float(x.dtype)
    if not is_plain or count > 3 or not are_known(stride + dilation + [groups]):
        return y
    options = (("strides", stride), ("dilations", dilation))
    if groups == 1:
        name = ["conv_1d_ncw_fcw", "conv_2d_nchw_fchw", "conv_3d_ncdhw_fcdhw"][count - 1]
        return one("linalg." + name, (x, weight), options, y)
    if count == 3:
        return y
    if surely(weight.size(0) == groups) and surely(weight.size(1) == 1):
        name = ["depthwise_conv_1d_ncw_cw", "depthwise_conv_2d_nchw_chw"][count - 1]
        return one("linalg." + name, (x, weight.select(1, 0)), options, y)
    if count == 2:
        return grouped_convolution(x, weight, stride, dilation, groups, y)
    image, filters, model = x.unsqueeze(2), weight.unsqueeze(2), nd.dense(y).unsqueeze(2)
    return grouped_convolution(image, filters, [1] + stride, [1] + dilation, groups, model)[:, :, 0]
