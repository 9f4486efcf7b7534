"""The operators of torch.autograd. docs/guide/gradients.md has the overview."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact
from ..core.properties import is_grad_enabled, requires_grad, set_grad_enabled
from ..core.roles import implicit, variant_of
from ..core.sizes import check_same_sizes, surely
from ..shape.views import data, detach, detach_


def requires_grad_(self: Tensor, requires_grad: bool) -> Tensor:
    if surely(not requires_grad):
        nd.unmark(self)
    else:
        differentiable_requires_grad_(self, requires_grad)
    return self


@variant_of(requires_grad_, "autograd")
def differentiable_requires_grad_(self: Tensor, requires_grad: bool) -> Tensor:
    fits = is_inexact(self.dtype) or not requires_grad
    assert fits, "only floating-point and complex tensors can require gradients"
    nd.watch(self, requires_grad)
    return self


@variant_of(requires_grad, "autograd")
def differentiable_requires_grad(a: Tensor) -> bool:
    return is_inexact(a.dtype) and nd.is_watched(a)


@variant_of(is_grad_enabled, "autograd")
def differentiable_is_grad_enabled() -> bool:
    enabled = nd.set_recording(False)
    nd.set_recording(enabled)
    return enabled


@variant_of(set_grad_enabled, "autograd")
def differentiable_set_grad_enabled(val: bool) -> None:
    nd.set_recording(val)


@variant_of(detach, "autograd")
def differentiable_detach(self: Tensor) -> Tensor:
    enabled = nd.set_recording(False)
    result = detach(self)
    nd.set_recording(enabled)
    return result


@variant_of(data, "autograd")
def differentiable_data(a: Tensor) -> Tensor:
    return a.detach()


@variant_of(detach_, "autograd")
def differentiable_detach_(self: Tensor) -> Tensor:
    nd.refuse("a method that takes gradients must use detach, without the underscore")
    return self


def retain_grad(self: Tensor) -> None:
    nd.retain(self)


def output_seeds(outputs: List[Tensor], given: Optional[List[Optional[Tensor]]]) -> List[Tensor]:
    seeds: List[Tensor] = []
    if not nd.is_known(outputs):
        nd.refuse("the number, ranks and dtypes of the outputs must be known at compile time")
    for i, output in enumerate(outputs):
        assert is_inexact(output.dtype), "a tensor of integers or bools has no gradient"
        seed: Optional[Tensor] = None
        if given is not None and len(given) > 0:
            assert len(given) == len(outputs), "each output needs one gradient"
            seed = given[i]
        if seed is None:
            assert output.numel() == 1, "an output of several elements needs its gradient given"
            assert not output.is_complex(), "a complex output needs its gradient given"
            seeds.append(nd.fill(output.size(), 1, output.dtype))
        else:
            fits = seed.is_complex() == output.is_complex()
            assert fits, "an output and its gradient must both be real, or both complex"
            # LibTorch sums a gradient that the output broadcasts to.
            summed = (
                seed if surely(seed.size() == output.size()) else seed.sum_to_size(output.size())
            )
            check_same_sizes(summed.size(), output.size(), "the gradient of an output")
            seeds.append(converted(summed, output.dtype))
    return seeds


def grad__outputs(
    outputs: List[Tensor],
    inputs: List[Tensor],
    grad_outputs: Optional[List[Optional[Tensor]]],
    retain_graph: Optional[bool],
    create_graph: bool,
    allow_unused: bool,
) -> List[Optional[Tensor]]:
    seeds = output_seeds(outputs, grad_outputs)
    retains = retain_graph is not None and retain_graph
    if create_graph:
        pairs = nd.gradients(outputs, seeds, inputs, retains, True)
    else:
        pairs = nd.gradients(outputs, seeds, inputs, retains, False)
    gradients: List[Optional[Tensor]] = []
    for gradient, is_used in pairs:
        assert is_inexact(gradient.dtype), "a tensor of integers or bools has no gradient"
        assert is_used or allow_unused, "the outputs do not depend on an input; pass allow_unused"
        gradients.append(gradient if not allow_unused or is_used else None)
    return gradients


def backward__several(
    tensors: List[Tensor],
    grad_tensors: Optional[List[Optional[Tensor]]],
    retain_graph: Optional[bool],
    create_graph: bool,
) -> None:
    seeds = output_seeds(tensors, grad_tensors)
    retains = retain_graph is not None and retain_graph
    if create_graph:
        nd.backward(tensors, seeds, retains, True)
    else:
        nd.backward(tensors, seeds, retains, False)


def backward__one(
    self: Tensor, gradient: Optional[Tensor], retain_graph: Optional[bool], create_graph: bool
) -> None:
    backward__several([self], [gradient], retain_graph, create_graph)


def grad__stored(a: Tensor) -> Optional[Tensor]:
    return nd.stored_gradient(a)


@implicit
def accumulated_gradient(total: Tensor, more: Tensor) -> Tensor:
    return total + more if torch.is_grad_enabled() else total.add_(more)
