"""A tensor's layout, and what holds for every tensor of a compiled model: it is on the CPU."""

from typing import Any

from torch import Tensor
from torch import device as Device

from . import nd
from .tags import reads_metadata, takes_quantized, takes_sparse


def out_of_place(name: str) -> str:
    """The operator whose tags hold for this one, which may be its in-place form."""
    return name[:-1] if name.endswith("_") else name


@reads_metadata
def device(a: Tensor) -> Device:
    return nd.cpu()


def layout(a: Any) -> int:
    numbers = {"sparse_coo": 1, "sparse_csr": 2, "mkldnn": 3, "sparse_csc": 4}
    return numbers[nd.encoding(a)] if nd.encoding(a) in numbers else 0


@reads_metadata
def is_cuda(a: Tensor) -> bool:
    return False


@reads_metadata
def is_cpu(a: Tensor) -> bool:
    return True


@reads_metadata
def is_nested(a: Tensor) -> bool:
    return False


def is_sparse(a: Any) -> bool:
    return nd.encoding(a) == "sparse_coo"


def is_grad_enabled() -> bool:
    """A method that takes no gradient runs as if under torch.no_grad."""
    return False


def set_grad_enabled(val: bool) -> None:
    pass


@takes_quantized("query")
@takes_sparse("query")
def requires_grad(a: Tensor) -> bool:
    return nd.is_marked(a)


@reads_metadata
def is_meta(a: Tensor) -> bool:
    return False


def is_mkldnn(a: Any) -> bool:
    return nd.encoding(a) == "mkldnn"


def is_mps(a: Tensor) -> bool:
    return False


def is_xla(a: Tensor) -> bool:
    return False


def is_xpu(a: Tensor) -> bool:
    return False


def is_sparse_csr(a: Any) -> bool:
    return nd.encoding(a) == "sparse_csr"


@reads_metadata
def get_device(self: Tensor) -> int:
    return -1
