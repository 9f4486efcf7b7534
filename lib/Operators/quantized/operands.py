"""How the operators on plain tensors serve quantised ones.

The compiler calls `quantized_operand` for each quantised argument, then the operator, and then
`quantized_result`. The name is the operator's, without its overload.
"""

from typing import Any, List

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import integer_range
from ..core.memory_formats import in_format_of
from ..core.properties import out_of_place
from ..core.roles import implicit
from ..core.sizes import surely
from ..core.tags import quantized_kernel, reads_metadata, takes_quantized
from .tensors import (
    centred,
    from_steps,
    from_whole,
    per_tensor,
    quantized_parts,
    real_values,
    requantized,
)


def treatment(name: str) -> str:
    """The first word of the operator's `@takes_quantized`."""
    if nd.has_tag(name, reads_metadata):
        return "query"
    words = nd.tag_words(out_of_place(name), takes_quantized)
    if name != out_of_place(name):
        is_supported = "in_place" in words or "only_in_place" in words
    else:
        is_supported = len(words) > 0 and "only_in_place" not in words
    if not is_supported:
        nd.refuse("quantised tensors are not supported; dequantize() them first")
    return words[0]


def kernel_trait(name: str) -> str:
    words = nd.tag_words(name, quantized_kernel)
    return words[0] if len(words) > 0 else ""


@implicit
def quantized_operand(name: str, operand: Any) -> Any:
    if isinstance(operand, list):
        return plain_operands(name, [nd.as_tensor(item) for item in nd.as_list(operand)])
    return plain_operand(name, nd.as_tensor(operand))


def plain_operand(name: str, x: Tensor) -> Tensor:
    kind = treatment(name)
    if kind == "query":
        return quantized_parts(x)[0]
    if kind != "test" and quantized_parts(x)[3] is not None:
        nd.refuse("tensors that are quantised per channel are not supported")
    if kind == "move":
        values = quantized_parts(x)[0]
        if kernel_trait(name) == "moves_bits":
            return nd.reinterpret(
                values, torch.float32 if values.dtype == torch.int32 else torch.uint8
            )
        return values
    return centred(x) if kind == "average" else real_values(x)


def integers_for(x: Tensor, scale: float, zero: int, dtype: int, relu: bool) -> Tensor:
    """The integers that stand for the same numbers under other parameters."""
    values, own_scale, own_zero = per_tensor(x)
    assert values.dtype == dtype, "quantised operands must have one dtype"
    if not relu and surely(own_scale == scale) and surely(own_zero == zero):
        return values
    return per_tensor(requantized(real_values(x), scale, zero, dtype, relu))[0]


def plain_operands(name: str, tensors: List[Tensor]) -> List[Tensor]:
    if "list" not in nd.tag_words(name, takes_quantized):
        nd.refuse("lists of quantised tensors are not supported; dequantize() them first")
    values, scale, zero = per_tensor(tensors[0])
    return [integers_for(x, scale, zero, values.dtype, False) for x in tensors]


def quantized_layout(trait: str, values: Tensor, result: Tensor) -> Tensor:
    """Where the quantised kernel lays its result out in another way than the plain one."""
    if trait == "contiguous":
        return nd.dense(result)
    if trait == "keeps_format":
        return in_format_of(values, result)
    if trait == "channels_last_1d" and result.dim() == 3:
        return nd.laid_out("any_channels_last", [values], result)
    return result


def quantized_like(name: str, x: Tensor, result: Tensor) -> Tensor:
    values, scale, zero = per_tensor(x)
    trait = kernel_trait(name)
    result = quantized_layout(trait, values, result)
    if treatment(name) == "move":
        integers = nd.reinterpret(result, values.dtype) if trait == "moves_bits" else result
        return nd.quantized(integers, scale, zero, None)
    if trait == "rounds_steps":
        return from_steps(result, scale, zero, values.dtype)
    if treatment(name) == "average":
        return from_whole((result + zero).round(), scale, zero, values.dtype)
    if trait in ["unit_range", "signed_unit_range"]:
        # The integers span the function's whole range.
        low, high = integer_range(values.dtype)
        scale = (2 if trait == "signed_unit_range" else 1) / (high - low + 1)
        is_centred = trait == "signed_unit_range" or values.dtype == torch.int32
        zero = (low + high + 1) // 2 if is_centred else low
    return requantized(result, scale, zero, values.dtype)


@implicit
def quantized_result(name: str, first: Any, operand: Any, result: Any) -> Any:
    """`operand` is what the operator got for its first argument."""
    x = nd.as_tensor(nd.as_list(first)[0] if isinstance(first, list) else first)
    if name == "dtype":
        dtype = quantized_parts(x)[0].dtype
        if dtype == torch.int32:
            return torch.qint32
        return torch.quint8 if dtype == torch.uint8 else torch.qint8
    if treatment(name) in ["query", "test"]:
        return result
    if not x.is_quantized:
        if "sizes_of_other" not in nd.tag_words(name, takes_quantized):
            nd.refuse("a quantised tensor is supported only as the first argument")
        return result
    if name[-1] == "_":
        nd.copy(per_tensor(x)[0], per_tensor(quantized_like(name, x, nd.as_tensor(operand)))[0])
        return x
    if isinstance(result, Tensor):
        return quantized_like(name, x, result)
    if isinstance(result, tuple):  # The values, and where they were found.
        values, places = nd.as_list(result)
        return quantized_like(name, x, nd.as_tensor(values)), places
    pieces = [quantized_like(name, x, nd.as_tensor(piece)) for piece in nd.as_list(result)]
    return pieces
