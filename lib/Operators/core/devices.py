"""Devices, and the operators that a model has from being saved for CUDA or MKLDNN.

Every tensor stays where it is.
"""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..nn.convolution import convolution
from . import nd
from .nd import number
from .promotion import dtype_or
from .tags import takes_mkldnn, takes_sparse


def device__named(a: str) -> Device:
    """LibTorch has already made a constant of a name that is written out in the call."""
    if nd.is_known(a) and a != "cpu":
        nd.refuse('the only device is "cpu"')
    assert a == "cpu", 'the only device is "cpu", and not "{}"'.format(a)
    return nd.cpu()


def type__device(self: Device) -> str:
    names = {0: "cpu", 1: "cuda", 8: "xla", 9: "meta", 12: "xpu", 13: "mps"}
    if nd.device_number(self) // 256 not in names:
        nd.refuse("the type of this device is not known")
    return names[nd.device_number(self) // 256]


def index__device(self: Device) -> Optional[int]:
    index = nd.device_number(self) % 256 - 1
    return index if index >= 0 else None


@takes_sparse("linear")
def cuda(self: Tensor) -> Tensor:
    return self


def pin_memory(self: Tensor, device: Optional[Device]) -> Tensor:
    return self.clone()


def cudnn_convolution_relu(
    self: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return mkldnn_convolution(self, weight, bias, padding, stride, dilation, groups).relu()


def cudnn_convolution_add_relu(
    self: Tensor,
    weight: Tensor,
    z: Tensor,
    alpha: Optional[number],
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    result = mkldnn_convolution(self, weight, bias, padding, stride, dilation, groups)
    return (result + z if alpha is None else torch.add(result, z, alpha=alpha)).relu()


@takes_mkldnn
def to_dense(self: Tensor, dtype: Optional[int], masked_grad: Optional[bool]) -> Tensor:
    return self.to(dtype_or(dtype, self.dtype))


@takes_mkldnn
def mkldnn_convolution(
    self: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    padding: List[int],
    stride: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolution(self, weight, bias, stride, padding, dilation, False, [0], groups)


@takes_mkldnn
def mkldnn_linear(self: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    return torch.linear(self, weight, bias)
