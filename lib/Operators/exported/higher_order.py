"""What the branches, loops and autocast blocks of an exported graph take and give."""

from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted


def exported__truth(x: Tensor) -> bool:
    return bool(x)


def exported__rounds(sources: List[Tensor], dim: int) -> int:
    for x in sources:
        assert x.size(dim) == sources[0].size(dim), "the tensors of a scan differ in their lengths"
    return sources[0].size(dim)


def exported__of_round(x: Tensor, dim: int, index: int, is_reversed: bool) -> Tensor:
    return x.select(dim, x.size(dim) - 1 - index if is_reversed else index)


def exported__stack_rounds(items: List[Tensor], is_reversed: bool) -> Tensor:
    return torch.stack(items).flip([0]) if is_reversed else torch.stack(items)


def exported__autocast(x: Tensor, dtype: int) -> Tensor:
    narrow = [torch.float16, torch.bfloat16, torch.float32]
    return converted(x, dtype) if x.dtype in narrow and dtype in narrow else x


def exported__autocast_all(tensors: List[Tensor], dtype: int) -> List[Tensor]:
    return [exported__autocast(x, dtype) for x in tensors]


def exported__check_autocast(result: Tensor, dtype: int, operator: str) -> None:
    if result.dtype != dtype:
        nd.refuse(operator + " is not supported under autocast; call run_decompositions() first")
