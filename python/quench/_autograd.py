"""Tells a model the `requires_grad` and `.grad` of torch arguments, and takes its changes back.

A record is a list of the `.grad` and the state, as `set_autograd` of quench.h has it.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

PLAIN, LEAF, COMPUTED, COMPUTED_FROM_ARGUMENT = range(4)


def _reaches(tensor: Any, others: list[Any]) -> bool:
    """Whether the tensor was computed from one of the others."""
    edge_of = sys.modules["torch"].autograd.graph.get_gradient_edge
    goals = {(edge.node, edge.output_nr) for edge in map(edge_of, others)}
    waiting, seen = [tensor.grad_fn], set()
    while goals and waiting:
        for node, number in waiting.pop().next_functions:
            if (node, number) in goals:
                return True
            if node is not None and node not in seen:
                seen.add(node)
                waiting.append(node)
    return False


def records_of(arguments: Iterable[Any]) -> dict[Any, list[Any]]:
    tensors = [x for x in arguments if isinstance(x, sys.modules["torch"].Tensor)]
    records: dict[Any, list[Any]] = {}
    for tensor in tensors:
        if tensor.is_leaf:
            records[tensor] = [tensor.grad, LEAF if tensor.requires_grad else PLAIN]
            continue
        is_tied = _reaches(tensor, [x for x in tensors if x.requires_grad and x is not tensor])
        grad = tensor.grad if tensor.retains_grad else None
        records[tensor] = [grad, COMPUTED_FROM_ARGUMENT if is_tied else COMPUTED]
    return records


def apply(records: dict[Any, list[Any]]) -> None:
    for tensor, (grad, state) in records.items():
        if state in (PLAIN, LEAF) and tensor.requires_grad != (state == LEAF):
            tensor.requires_grad_(state == LEAF)
        if grad is not None and tensor.is_leaf and grad is not tensor.grad:
            tensor.grad = grad
