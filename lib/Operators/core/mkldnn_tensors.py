"""Tensors in MKLDNN's layout. Each is encoded as a plain one, which the usual operators get."""

from typing import Any, Optional

from torch import Tensor

from ..elementwise.arithmetic import add, mul
from . import nd
from .nd import number
from .promotion import converted, dtype_or
from .properties import out_of_place
from .roles import implicit, variant_of
from .tags import reads_metadata, takes_mkldnn


def to_mkldnn(self: Tensor, dtype: Optional[int]) -> Tensor:
    return nd.encoded("mkldnn", (nd.dense(converted(self, dtype_or(dtype, self.dtype))),))


@implicit
def mkldnn_operand(name: str, x: Tensor) -> Tensor:
    if not nd.has_tag(name, reads_metadata) and not nd.has_tag(out_of_place(name), takes_mkldnn):
        nd.refuse("MKLDNN tensors are not supported; call to_dense() first")
    return nd.decoded(x)[0]


@implicit
def mkldnn_result(name: str, first: Any, operand: Any, result: Any) -> Any:
    if nd.has_tag(name, reads_metadata) or nd.encoding(first) != "mkldnn":
        return result
    x = nd.as_tensor(result)
    x = nd.dense(x) if name == "to_dense" or name == "transpose" else x
    return x if name == "to_dense" else nd.encoded("mkldnn", (x,))


def mkldnn_elements(x: Tensor) -> Tensor:
    assert nd.encoding(x) == "mkldnn", "both operands must be MKLDNN tensors"
    return nd.decoded(x)[0]


@variant_of(add, "mkldnn")
def mkldnn_add(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    return to_mkldnn(mkldnn_elements(self).add(mkldnn_elements(other), alpha=alpha), None)


@variant_of(mul, "mkldnn")
def mkldnn_mul(self: Tensor, other: Tensor) -> Tensor:
    factor = other if other.dim() == 0 else mkldnn_elements(other)
    return to_mkldnn(mkldnn_elements(self) * factor, None)
