"""torch.Generator, which is encoded as the state of its stream and its seed.

The compiler enters a generator around each operator that is given one. That operator then draws
from the generator's stream, and needs no code for it.
"""

from typing import Any, Optional

import torch
from torch import device as Device

from ..core import nd
from ..core.roles import implicit


@implicit
def enter_generator(generator: Any) -> None:
    nd.enter_stream(nd.decoded(generator)[0].contiguous())


@implicit
def leave_generator(generator: Any) -> None:
    nd.copy(nd.decoded(generator)[0], nd.leave_stream())


def Generator(device: Optional[Device], seed: Optional[int]) -> Any:
    first = 67280421310721 if seed is None else seed  # LibTorch's default.
    nd.enter_stream(None)
    nd.seed(first)
    return nd.encoded("generator", (nd.leave_stream(), nd.fill([], first, torch.int64)))


def manual_seed__generator(self: Any, seed: int) -> Any:
    nd.seed(seed)
    nd.store(nd.decoded(self)[1], [], seed)
    return self


def seed(self: Any) -> int:
    return initial_seed(manual_seed__generator(self, nd.random_key()))


def initial_seed(self: Any) -> int:
    return int(nd.decoded(self)[1])
