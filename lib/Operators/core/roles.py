"""The decorators that tell the compiler when to call a function that no model names.

lib/OperatorCompiler reads them, and their bodies serve only the type checker.
"""

from typing import Callable, Literal, TypeVar

Function = TypeVar("Function", bound=Callable[..., object])


def implicit(function: Function) -> Function:
    """The compiler calls this function on its own. dialects/ts/Implicits.h lists all such."""
    raise NotImplementedError


def variant_of(
    original: Callable[..., object],
    key: Literal["autograd", "executor", "sparse", "mkldnn", "onnx", "linalg"],
) -> Callable[[Function], Function]:
    """This function runs instead of the original, whose parameters it has:

    autograd        in a method that takes gradients; it alone can still call the original
    executor        for a model's own call, which LibTorch's default executor would rewrite
    sparse, mkldnn  for an operator that is given such a tensor
    onnx, linalg    for that exit, in a method without gradients; it too can call the original
    """
    raise NotImplementedError


def gradient_rule(rule: str) -> Callable[[Function], Function]:
    """The backward pass of `nd.declared(rule, results, inputs)`.

    It takes the gradients of the results, the results and the inputs, and gives the gradients of
    the first inputs.
    """
    raise NotImplementedError


def without_schema(operator: str) -> Callable[[Function], Function]:
    """Defines one of PyTorch's operators that takes any arguments, and so has no schema to fit."""
    raise NotImplementedError
