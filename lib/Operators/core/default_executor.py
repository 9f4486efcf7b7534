"""Where the passes of LibTorch's default executor change what a model's own call means.

The lists of names are those of the passes, and say nothing of the operators themselves. Rewrites
that are plain faults, such as dropping the `* 1` that makes integers of bools, are not followed.
"""

from typing import Optional

import torch
from torch import Tensor

from ..elementwise.arithmetic import surely_equals
from ..linalg.matmul import addmm
from . import nd
from .nd import number
from .promotion import is_narrow_float
from .roles import implicit, variant_of


@implicit
def takes_constant_as_number(overload: str, position: int) -> bool:
    """A trace saves the number in `x / 255.0` as a tensor of rank 0, which promotes otherwise.

    In an autocast block, a cast stands between the constant and the operator, and hides it.
    """
    overloads = ["aten::add.Tensor", "aten::sub.Tensor", "aten::mul.Tensor", "aten::div.Tensor"]
    is_hidden = is_autocast_enabled() or is_autocast_cpu_enabled()
    return position == 1 and overload in overloads and not is_hidden


@variant_of(addmm, "executor")
def executed_addmm(self: Tensor, mat1: Tensor, mat2: Tensor, beta: number, alpha: number) -> Tensor:
    """As a sum, it promotes and broadcasts both ways."""
    if surely_equals(beta, 1.0) and surely_equals(alpha, 1.0):
        return self + torch.mm(mat1, mat2)
    return addmm(self, mat1, mat2, beta, alpha)


def autocast_dtype(device: str) -> Optional[int]:
    """That of the innermost block for the device, if it is enabled."""
    dtype: Optional[int] = None
    for block_device, enabled, block_dtype in nd.autocast_blocks():
        if not (nd.is_known(block_device) and nd.is_known(enabled) and nd.is_known(block_dtype)):
            nd.refuse("the arguments of autocast must be constants")
        if block_device == device:
            dtype = block_dtype if enabled else None
    return dtype


def is_autocast_enabled() -> bool:
    return autocast_dtype("cuda") is not None


def is_autocast_cpu_enabled() -> bool:
    return autocast_dtype("cpu") is not None


def get_autocast_dtype(device_type: str) -> int:
    """The default for the device, which no scripted block changes."""
    return torch.bfloat16 if device_type == "cpu" else torch.float16


def _autocast_to_reduced_precision(
    self: Tensor, cuda_enabled: bool, cpu_enabled: bool, cuda_dtype: int, cpu_dtype: int
) -> Tensor:
    return self.to(cpu_dtype) if cpu_enabled and self.dtype == torch.float32 else self


def _autocast_to_full_precision(self: Tensor, cuda_enabled: bool, cpu_enabled: bool) -> Tensor:
    return self.to(torch.float32) if cpu_enabled and is_narrow_float(self.dtype) else self


def is_listed(name: str, names: str) -> bool:
    return " " + name + " " in " " + names + " "


def autocast_narrows(name: str) -> bool:
    products = " addbmm addmm addmv addr baddbmm bmm linear matmul mm mv prelu "
    convolutions = " _convolution conv1d conv2d conv3d conv_tbc conv_transpose1d convolution "
    cells = " gru_cell lstm_cell rnn_relu_cell rnn_tanh_cell "
    return is_listed(name, products + convolutions + cells)


def autocast_widens(name: str, has_dtype: bool) -> bool:
    names = (
        " acos add addcdiv addcmul asin atan2 bilinear binary_cross_entropy_with_logits cdist cosh"
        " cosine_embedding_loss cosine_similarity cross dist div dot equal erfinv exp expm1"
        " frobenius_norm gelu group_norm hinge_embedding_loss index_put kl_div l1_loss layer_norm"
        " log log10 log1p log2 logsumexp margin_ranking_loss mse_loss mul multi_margin_loss"
        " multilabel_margin_loss native_layer_norm nll_loss nll_loss2d nuclear_norm pdist pow"
        " reciprocal renorm rsqrt sinh smooth_l1_loss soft_margin_loss softplus sub tan tensordot"
        " triplet_margin_loss "
    )
    if not has_dtype:
        names += "cumprod cumsum log_softmax prod sum "
    return is_listed(name, names)


@implicit
def autocast_operand(operator: str, x: Optional[Tensor], has_dtype: bool) -> Optional[Tensor]:
    """TorchScript's lists of operators, which are not those of eager mode. No tensor is on CUDA."""
    name, dtype = operator[len("aten::") :], autocast_dtype("cpu")
    if name == "binary_cross_entropy":
        assert dtype is None and not is_autocast_enabled(), "autocast forbids binary_cross_entropy"
    if x is None or dtype is None:
        return x
    if autocast_narrows(name):
        return _autocast_to_reduced_precision(x, False, True, dtype, dtype)
    return _autocast_to_full_precision(x, False, autocast_widens(name, has_dtype))
