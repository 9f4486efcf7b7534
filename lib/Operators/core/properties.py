"""A tensor's layout, and what holds for every tensor of a compiled model: it is on the CPU."""

from typing import Any

from torch import Tensor
from torch import device as Device

from . import nd


def is_query(name: str) -> bool:
    """Whether the operator only asks about sizes, dtype or device."""
    return name in [
        "size", "dim", "numel", "len", "shape", "dtype", "device", "element_size", "get_device",
        "is_floating_point", "is_complex", "is_cuda", "is_cpu", "is_meta", "is_nested", "sym_size",
        "sym_numel",
    ]  # fmt: skip


def device(a: Tensor) -> Device:
    return nd.cpu()


def layout(a: Any) -> int:
    numbers = {"sparse_coo": 1, "sparse_csr": 2, "mkldnn": 3, "sparse_csc": 4}
    return numbers[nd.encoding(a)] if nd.encoding(a) in numbers else 0


def is_cuda(a: Tensor) -> bool:
    return False


def is_cpu(a: Tensor) -> bool:
    return True


def is_nested(a: Tensor) -> bool:
    return False


def is_sparse(a: Any) -> bool:
    return nd.encoding(a) == "sparse_coo"


def is_grad_enabled() -> bool:
    """A method that takes no gradient runs as if under torch.no_grad."""
    return False


def set_grad_enabled(val: bool) -> None:
    pass


def requires_grad(a: Tensor) -> bool:
    return nd.is_marked(a)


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


def get_device(self: Tensor) -> int:
    return -1
