"""Tensors in MKLDNN's layout. Each is encoded as a plain one, which the usual operators get."""

from typing import Any, Optional

from torch import Tensor

from . import nd
from .missing_kernels import is_listed
from .nd import number
from .promotion import converted, dtype_or
from .properties import is_query


def to_mkldnn(self: Tensor, dtype: Optional[int]) -> Tensor:
    return nd.encoded("mkldnn", (nd.dense(converted(self, dtype_or(dtype, self.dtype))),))


def implicit_mkldnn_operand(name: str, x: Tensor) -> Tensor:
    names = (
        "adaptive_avg_pool2d add avg_pool2d avg_pool3d batch_norm clone conv1d conv2d conv3d copy"
        " _convolution convolution detach dropout flatten gelu linear max_pool2d max_pool3d"
        " mkldnn_convolution mkldnn_linear mul prelu relu reshape sigmoid softmax tanh to_dense"
        " transpose zero"
    )
    if not is_query(name) and not is_listed(name[:-1] if name.endswith("_") else name, names):
        nd.refuse("MKLDNN tensors are not supported; call to_dense() first")
    return nd.decoded(x)[0]


def implicit_mkldnn_result(name: str, first: Any, operand: Any, result: Any) -> Any:
    if is_query(name) or nd.encoding(first) != "mkldnn":
        return result
    x = nd.as_tensor(result)
    x = nd.dense(x) if name == "to_dense" or name == "transpose" else x
    return x if name == "to_dense" else nd.encoded("mkldnn", (x,))


def mkldnn_elements(x: Tensor) -> Tensor:
    assert nd.encoding(x) == "mkldnn", "both operands must be MKLDNN tensors"
    return nd.decoded(x)[0]


def implicit_mkldnn_add(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    return to_mkldnn(mkldnn_elements(self).add(mkldnn_elements(other), alpha=alpha), None)


def implicit_mkldnn_mul(self: Tensor, other: Tensor) -> Tensor:
    factor = other if other.dim() == 0 else mkldnn_elements(other)
    return to_mkldnn(mkldnn_elements(self) * factor, None)
