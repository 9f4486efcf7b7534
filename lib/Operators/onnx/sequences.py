"""ONNX's sequences and optional values, and the conditions of its branches and loops."""

from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor

from .numbers import integers_in, size_tensor, sole_int


def onnx__Identity(input: Any) -> Any:
    return input


def onnx__If(cond: Tensor) -> bool:
    """The reader makes the branch, and this is its condition."""
    assert cond.numel() == 1, "a condition has {} elements".format(cond.numel())
    return integers_in(cond)[0] != 0


def onnx__Loop(M: Optional[Tensor], cond: Optional[Tensor]) -> Tuple[int, bool]:
    """The reader makes the loop, and these are its limit and its first condition."""
    limit = 9223372036854775807 if M is None else integers_in(M)[0]
    return limit, True if cond is None else onnx__If(cond)


def onnx__Optional(input: Any = None) -> Any:
    return input


def onnx__OptionalHasElement(input: Optional[Any] = None) -> Tensor:
    return size_tensor([int(input is not None)], [], torch.bool)


def onnx__OptionalGetElement(input: Optional[Any]) -> Any:
    assert input is not None, "the optional value is empty"
    return input


def onnx__SequenceConstruct(inputs: List[Tensor]) -> List[Tensor]:
    return inputs


def onnx__SequenceEmpty(dtype: int = 1) -> List[Tensor]:
    return []


def onnx__SequenceLength(sequence: List[Tensor]) -> Tensor:
    return size_tensor([len(sequence)], [], torch.int64)


def onnx__SequenceAt(sequence: List[Tensor], position: Tensor) -> Tensor:
    return sequence[sole_int(position)]


def onnx__SequenceInsert(
    sequence: List[Tensor], tensor: Tensor, position: Optional[Tensor] = None
) -> List[Tensor]:
    place = len(sequence) if position is None else sole_int(position)
    assert abs(place) <= len(sequence), "{} tensors have no position {}".format(
        len(sequence), place
    )
    return sequence[:place] + [tensor] + sequence[place:]


def onnx__SequenceErase(sequence: List[Tensor], position: Optional[Tensor] = None) -> List[Tensor]:
    place, count = -1 if position is None else sole_int(position), len(sequence)
    assert place >= -count and place < count, "{} tensors have no position {}".format(count, place)
    return sequence[:place] + sequence[place:][1:]


def onnx__SplitToSequence(
    input: Tensor, split: Optional[Tensor] = None, axis: int = 0, keepdims: int = 1
) -> List[Tensor]:
    if split is None:
        return input.unbind(axis) if keepdims == 0 else input.split(1, axis)
    if split.dim() == 0:
        return input.split(integers_in(split)[0], axis)
    return input.split_with_sizes(integers_in(split), axis)


def onnx__ConcatFromSequence(sequence: List[Tensor], axis: int, new_axis: int = 0) -> Tensor:
    return torch.cat(sequence, axis) if new_axis == 0 else torch.stack(sequence, axis)
