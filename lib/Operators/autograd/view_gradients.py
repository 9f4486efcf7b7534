"""The gradient of nd.view: each element of the source gets the sum over the places that show it."""

from typing import List, Tuple

from torch import Tensor

from ..core import nd
from ..core.roles import implicit
from ..core.sizes import element_count, surely
from ..shape.views import box, rearranged


def walks_of(walks: List[Tuple[int, int, int]], dim: int) -> List[Tuple[int, int, int]]:
    own: List[Tuple[int, int, int]] = []
    for walk in walks:
        if walk[0] == dim:
            own.append(walk)
    return own


def without_broadcasts(
    g: Tensor, walks: List[Tuple[int, int, int]]
) -> Tuple[Tensor, List[Tuple[int, int, int]], List[int]]:
    """Sums over the dimensions that do not move. Gives the other walks, and the dimensions whose
    steps may still be 0."""
    still: List[int] = []
    moving: List[Tuple[int, int, int]] = []
    doubtful: List[int] = []
    for d in range(g.dim()):
        if not surely(g.size(d) == 1) and len(walks_of(walks, d)) == 0:
            still.append(d)
    if len(still) > 0:
        g = g.sum(still, True)
    for d, e, step in walks:
        if surely(g.size(d) == 1):
            continue
        if not surely(step != 0) and len(walks_of(walks, d)) == 1:
            g, step = (g.sum([d], True), 1) if step == 0 else (g, step)
        elif not surely(step != 0):
            doubtful.append(d)
        moving.append((d, e, step))
    return g, moving, doubtful


def likely_size(size: int) -> int:
    return size if nd.is_known(size) else 1 << 48


def overlapping_dims(sizes: List[int], walks: List[Tuple[int, int, int]]) -> List[int]:
    """Of those that walk along one dimension of the source, as windows do, all but the largest."""
    dims: List[int] = []
    for d, e, _ in walks:
        for other, along, _ in walks:
            own, theirs = likely_size(sizes[d]), likely_size(sizes[other])
            if along == e and (theirs > own or (theirs == own and other < d)) and d not in dims:
                dims.append(d)
    return dims


def add_in_pieces(
    total: Tensor,
    g: Tensor,
    starts: List[int],
    walks: List[Tuple[int, int, int]],
    looped: List[int],
) -> None:
    """A piece has one place in each looped dimension, and so shows no element twice."""
    counts = [g.size(d) if d in looped else 1 for d in range(g.dim())]
    extent = [1 if d in looped else g.size(d) for d in range(g.dim())]
    for piece in range(nd.opaque(element_count(counts))):
        place = [
            piece // max(element_count(counts[d + 1 :]), 1) % max(counts[d], 1)
            for d in range(g.dim())
        ]
        first = [start for start in starts]
        for d, e, step in walks:
            first[e] += place[d] * step
        part = nd.view(total, extent, first, walks)
        nd.copy(part, part + box(g, place, extent))


@implicit
def add_view_gradient(
    total: Tensor, g: Tensor, starts: List[int], walks: List[Tuple[int, int, int]]
) -> None:
    summed, moving, doubtful = without_broadcasts(g, walks)
    add_in_pieces(total, summed, starts, moving, overlapping_dims(summed.size(), moving) + doubtful)


@implicit
def view_gradient(
    g: Tensor, sizes: List[int], starts: List[int], walks: List[Tuple[int, int, int]]
) -> Tensor:
    summed, moving, doubtful = without_broadcasts(g, walks)
    looped = overlapping_dims(summed.size(), moving) + doubtful
    dims = [-1 for _ in sizes]
    is_box = len(looped) == 0
    for d, e, step in moving:
        is_box = is_box and surely(step == 1) and d not in dims
        dims[e] = d
    if not is_box:
        total = nd.fill(sizes, 0, g.dtype)
        add_in_pieces(total, summed, starts, moving, looped)
        return total
    inside = rearranged(summed, dims)
    is_whole = True
    for e in range(len(sizes)):
        is_whole = is_whole and surely(inside.size(e) == sizes[e])
    return inside if is_whole else nd.pad(inside, sizes, starts, 0)
