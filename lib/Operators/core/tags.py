"""The decorators that say what an operator is. The library reads them with `nd.has_tag`.

A tag stands on one of the operator's definitions, and holds for all its overloads. Building the
library checks each word against the `Literal` here. The bodies serve only the type checker.
"""

from typing import Callable, Literal

from .roles import Function


def reads_metadata(function: Function) -> Function:
    """It only asks about sizes, dtype or device, and so takes a tensor of any encoding."""
    raise NotImplementedError


def pointwise(function: Function) -> Function:
    """LibTorch computes it in one pass over its broadcast operands, which decide the strides."""
    raise NotImplementedError


def pointwise_operands(
    how: Literal["common_dtype", "condition", "reversed"],
) -> Callable[[Function], Function]:
    """Where that pass does not simply read the operands in order, converted to the result's dtype:

    common_dtype  they are converted to their common dtype
    condition     the first one is converted to bool
    reversed      the last one comes first
    """
    raise NotImplementedError


def no_kernel_for(
    *dtypes: Literal["bool", "integer", "signed", "half", "complex", "unpromoted"],
) -> Callable[[Function], Function]:
    """LibTorch raises for these dtypes, though the definition would take them.

    "signed" is every integer but uint8, and "half" both floats of 16 bits. With "unpromoted", the
    first operand decides whatever the others are.
    """
    raise NotImplementedError


def saves(
    **saved: Literal["result", "copy"] | str | tuple[str, ...],
) -> Callable[[Function], Function]:
    """What LibTorch saves for the backward pass, if the keyword's parameter requires a gradient.

    That is a parameter, the "result", or something that may be a "copy".
    """
    raise NotImplementedError


def saves_if_batched(
    **saved: Literal["result", "copy"] | str | tuple[str, ...],
) -> Callable[[Function], Function]:
    """Holds instead of `saves` where an operand's rank is above 2."""
    raise NotImplementedError


def plain_formula(function: Function) -> Function:
    """Its definition computes nothing that it then discards, so each NaN in a gradient is meant."""
    raise NotImplementedError


def seals_views(when: Literal["always", "under_no_grad"]) -> Callable[[Function], Function]:
    """Autograd refuses to record a write to the views that it gives."""
    raise NotImplementedError


def takes_quantized(
    treatment: Literal["query", "move", "average", "real", "test"],
    *forms: Literal["in_place", "only_in_place", "list", "sizes_of_other"],
) -> Callable[[Function], Function]:
    """What the definition gets for a quantised tensor, and what becomes of its result:

    query    the integers; the result stays as it is
    move     the integers; they keep their scale and zero point
    average  the integers less the zero point; the result is rounded
    real     the real numbers; the result is quantised like the first argument
    test     the real numbers; the result stays as it is

    The in-place form takes one only with "in_place" or "only_in_place". With "list", a list of them
    is first brought to the scale and zero point of its first. With "sizes_of_other", the first
    argument may be plain while the other is quantised.
    """
    raise NotImplementedError


def quantized_kernel(
    trait: Literal[
        "moves_bits",
        "contiguous",
        "keeps_format",
        "channels_last_1d",
        "rounds_steps",
        "unit_range",
        "signed_unit_range",
    ],
) -> Callable[[Function], Function]:
    """Where LibTorch's quantised kernel departs from that treatment:

    moves_bits         it moves the integers as the bits of a uint8 or a float32
    contiguous         its result is contiguous
    keeps_format       its result has the input's memory format
    channels_last_1d   a result of rank 3 is channels last if the input is
    rounds_steps       it rounds before it adds the zero point
    unit_range         the result's integers span 0 to 1
    signed_unit_range  they span -1 to 1
    """
    raise NotImplementedError


def takes_sparse(
    treatment: Literal["query", "alias", "linear", "keeps_zeros"],
) -> Callable[[Function], Function]:
    """The definition gets a sparse tensor's values:

    query        as they are; the result stays as it is
    alias        as they are; the result holds the new values, and shares the indices
    linear       as they are; the result holds the new values
    keeps_zeros  summed by index; the result holds the new values
    """
    raise NotImplementedError


def takes_mkldnn(function: Function) -> Function:
    """It and its in-place form get an MKLDNN tensor's elements."""
    raise NotImplementedError
