"""What a graph gives, and what the loops that the reader makes of Loop and Scan take and give."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_sizes
from .numbers import size_tensor


def onnx__output(x: Tensor) -> Tensor:
    """ONNX has only values, so an output is row-major and shares no memory with an input."""
    return nd.dense(x)


def onnx__outputs(sequence: List[Tensor]) -> List[Tensor]:
    return [nd.dense(x) for x in sequence]


def onnx__round_number(index: int) -> Tensor:
    return size_tensor([index], [], torch.int64)


def onnx__round_condition(first: Optional[Tensor]) -> Tensor:
    """It is true in every round that runs, and has the first condition's rank."""
    ones: List[int] = [] if first is None else [1 for _ in first.size()]
    return size_tensor([1], ones, torch.bool)


def onnx__Scan(inputs: List[Tensor]) -> int:
    """The number of rounds."""
    for x in inputs:
        assert x.size(0) == inputs[0].size(0), "the inputs of a Scan differ in their lengths"
    return inputs[0].size(0)


def onnx__SequenceMap(sequences: List[List[Tensor]]) -> int:
    """The number of rounds."""
    for items in sequences:
        assert len(items) == len(sequences[0]), "the sequences of a map differ in their lengths"
    return len(sequences[0])


def onnx__rounds_first(x: Tensor, axis: int, is_reversed: bool) -> Tensor:
    moved = x.movedim(axis, 0)
    return moved.flip([0]) if is_reversed else moved


def onnx__of_round(x: Tensor, index: int) -> Tensor:
    return x.select(0, index)


def onnx__stack_rounds(
    items: List[Tensor], axis: int, is_reversed: bool, sizes: Optional[List[int]], dtype: int
) -> Tensor:
    """After no round, only the sizes and the dtype that the body declares tell the result's."""
    if sizes is not None and len(items) == 0:
        check_sizes(sizes)
        return nd.empty([0] + sizes, dtype).movedim(0, axis)
    stacked = torch.stack(items, axis)
    return stacked.flip([axis]) if is_reversed else stacked
