"""The ranges that `record_function` marks. No profiler listens to a compiled model."""

from typing import Any, Optional

import torch
from torch import Tensor

from ..core import nd


def profiler___record_function_enter(name: str, args: Optional[str]) -> Tensor:
    return nd.empty([0], torch.uint8)


def profiler___record_function_enter_new(name: str, args: Optional[str]) -> Tensor:
    return profiler___record_function_enter(name, args)


def profiler___record_function_exit(handle: Tensor) -> None:
    pass


def profiler___call_end_callbacks_on_jit_fut(handle: Tensor, future: Any) -> Any:
    return future
