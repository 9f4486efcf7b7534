"""Decides which types to compile a method for, when a call does not fit those that it has.

The first call fixes all sizes, which is fastest. The next that does not fit makes the sizes that
differ dynamic, and the one after that all of them. Where the compiler refuses, other types follow.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from quench._signatures import Binder, Types
from quench._types import dynamic, join, spelled

MAX_SIZE_MISSES = 2


@dataclass(frozen=True)
class Variant:
    seen: Types  # These cover all calls so far.
    types: Types  # To compile for. Where `seen` cannot be, they cover only the latest call.
    inputs: tuple[str, ...]  # The same, completed by the signature.
    has_guesses: bool  # A call may then fit `inputs`, and yet add to `seen`.
    size_misses: int

    @property
    def is_partial(self) -> bool:
        return self.types != self.seen


def joined(a: Types, b: Types) -> Types:
    return tuple(map(join, a, b))


def _dynamic(types: Types) -> Types:
    return tuple(map(dynamic, types))


def variant(
    binder: Binder, types: Types, seen: Types = (), misses: int = 0, is_narrow: bool = False
) -> Variant:
    completed, has_guesses = binder.completed(types, is_narrow=is_narrow)
    seen = joined(seen, types) if seen else types
    return Variant(seen, types, tuple(map(spelled, completed)), has_guesses, misses)


def candidates(binder: Binder, earlier: Variant | None, call: Types) -> Iterator[Variant]:
    """The best first. Each covers the call."""
    seen, misses = call, 0
    if earlier:
        seen = joined(earlier.seen, call)
        only_sizes_differ = seen != earlier.seen and _dynamic(seen) == _dynamic(earlier.seen)
        misses = earlier.size_misses + only_sizes_differ
    order = [_dynamic(seen), seen] if misses >= MAX_SIZE_MISSES else [seen, _dynamic(seen)]
    for types in (*order, _dynamic(call), call):
        yield variant(binder, types, seen, misses)
    for types in (*order, call):
        yield variant(binder, types, seen, misses, is_narrow=True)
