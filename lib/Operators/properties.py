"""What holds for every tensor of a compiled model: it is strided and on the CPU."""

from torch import Tensor
from torch import device as Device

from . import nd


def device(a: Tensor) -> Device:
    return nd.cpu()


def layout(a: Tensor) -> int:
    return 0  # torch.strided


def is_cuda(a: Tensor) -> bool:
    return False


def is_cpu(a: Tensor) -> bool:
    return True


def is_nested(a: Tensor) -> bool:
    return False


def is_sparse(a: Tensor) -> bool:
    return False


def is_grad_enabled() -> bool:
    """A method that takes no gradient runs as if under torch.no_grad."""
    return False


def set_grad_enabled(val: bool) -> None:
    pass


def requires_grad(a: Tensor) -> bool:
    return nd.is_parameter(a)


def is_meta(a: Tensor) -> bool:
    return False


def is_mkldnn(a: Tensor) -> bool:
    return False


def is_mps(a: Tensor) -> bool:
    return False


def is_xla(a: Tensor) -> bool:
    return False


def is_xpu(a: Tensor) -> bool:
    return False


def is_sparse_csr(a: Tensor) -> bool:
    return False


def get_device(self: Tensor) -> int:
    return -1
