"""Which tensors LibTorch's operators save for the backward pass, and which views they seal.

The compiler needs none of this for a gradient. It only raises, as LibTorch does, when a pass finds
such a tensor freed or overwritten. PyTorch does not promise what an operator saves, so only the
common ones have the tag `@saves`, which names only what they save on every input.
"""

from typing import Any, List, Tuple

from ..core import nd
from ..core.roles import implicit
from ..core.tags import saves, saves_if_batched, seals_views


def saved_position(saved: Any) -> int:
    if isinstance(saved, int):
        return saved
    return -1 if nd.as_str(saved) == "result" else -2


@implicit
def saved_tensors(name: str, has_batch: bool) -> List[Tuple[int, int]]:
    """Pairs of an operand that may require a gradient, and the one that is then saved.

    The result is -1, and -2 is what may be a copy. `has_batch` says that a rank is above 2.
    """
    tag = saves_if_batched if has_batch and nd.has_tag(name, saves_if_batched) else saves
    return [(pair[0], saved_position(pair[1])) for pair in nd.tag_pairs(name, tag)]


@implicit
def gives_sealed_views(name: str, records: bool) -> bool:
    """Whether autograd refuses to record a write to the views that the operator gives."""
    words = nd.tag_words(name, seals_views)
    return "always" in words or (not records and "under_no_grad" in words)


@implicit
def unpack_saved(state: List[int], is_reached: bool, frees: bool) -> None:
    """The state's only item is 0 if the tensor is intact, 1 if freed and 2 if overwritten."""
    if is_reached:
        assert state[0] != 1, "an earlier pass has freed this operator's graph; pass retain_graph"
        assert state[0] != 2, "a tensor that this operator's gradient needs has been overwritten"
        if frees:
            state[0] = 1
