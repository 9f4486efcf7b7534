"""Gives the result of a model's elementwise operator the strides that LibTorch gives it.

LibTorch orders the result's dimensions by all operands at once, and a later operand decides where
a broadcast one cannot. A definition of several steps would decide at its first, and differently.
"""

from typing import List

import torch
from torch import Tensor

from ..shape.views import broadcast
from . import nd
from .promotion import common_dtype, converted


def is_one_loop(name: str) -> bool:
    """Whether LibTorch computes the operator in one pass over its broadcast operands."""
    return name in [
        "add", "addcdiv", "addcmul", "arctan2", "atan2", "clamp", "clamp_max", "clamp_min", "clip",
        "copysign", "div", "divide", "eq", "float_power", "floor_divide", "fmax", "fmin", "fmod",
        "gcd", "ge", "greater", "greater_equal", "gt", "heaviside", "hypot", "igamma", "igammac",
        "isclose", "l1_loss", "lcm", "le", "lerp", "less", "less_equal", "logaddexp", "logaddexp2",
        "logical_and", "logical_or", "logical_xor", "lt", "max", "maximum", "min", "minimum",
        "mse_loss", "mul", "multiply", "ne", "nextafter", "not_equal", "polar", "pow", "remainder",
        "rsub", "smooth_l1_loss", "special_chebyshev_polynomial_t",
        "special_chebyshev_polynomial_u", "special_chebyshev_polynomial_v",
        "special_chebyshev_polynomial_w", "special_gammainc", "special_gammaincc",
        "special_hermite_polynomial_h", "special_hermite_polynomial_he",
        "special_laguerre_polynomial_l", "special_legendre_polynomial_p",
        "special_shifted_chebyshev_polynomial_t", "special_shifted_chebyshev_polynomial_u",
        "special_shifted_chebyshev_polynomial_v", "special_shifted_chebyshev_polynomial_w",
        "special_xlog1py", "special_xlogy", "special_zeta", "sub", "subtract", "true_divide",
        "where", "xlogy",
    ]  # fmt: skip


def implicit_laid_out_result(name: str, operands: List[Tensor], result: Tensor) -> Tensor:
    """An operand of another dtype counts by the strides of its converted copy."""
    if not is_one_loop(name):
        return result
    dtype = result.dtype
    if dtype == torch.bool or name in ["l1_loss", "polar"]:
        dtype = common_dtype(operands)
    models = [converted(x, dtype) for x in operands]
    if name == "where":
        models[0] = converted(operands[0], torch.bool)
    if name == "rsub":
        models.reverse()
    models = [broadcast(x, result.size()) for x in models]
    return nd.map("like", models + [result], result.dtype)
