"""The checks that a call is one for which the program was exported."""

from typing import Any

from torch import Tensor

from ..core import nd
from ..core.nd import number


def exported__checked_tensor(x: Tensor, dtype: int, rank: int, message: str) -> Tensor:
    assert x.dtype == dtype and x.dim() == rank, message
    return x


def exported__check_constant(given: Any, exported: Any, name: str) -> None:
    are_nans = not nd.equal(given, given) and not nd.equal(exported, exported)
    assert are_nans or nd.equal(given, exported), (
        "{} must be {}, as it was for the export, not {}".format(name, exported, given)
    )


def exported__check_size(size: int, relation: str, bound: int, name: str, reason: str) -> None:
    if relation == "":
        holds = size == bound
    else:
        holds = size >= bound if relation == "at least " else size <= bound
    assert holds, "{} must be {}{}{}, not {}".format(name, relation, bound, reason, size)


def exported__check_guard(holds: number, guard: str) -> None:
    assert bool(holds), "the program was exported only for arguments L with " + guard
