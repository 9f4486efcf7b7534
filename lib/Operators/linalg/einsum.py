"""Einstein's notation, as a chain of batched matrix products."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact
from ..core.sizes import broadcast_sizes, element_count, wrap_dim
from ..reductions.reductions import summand
from ..shape.views import origin, other_dims
from .matmul import contracted


def subscript_terms(equation: str) -> Tuple[List[List[int]], bool]:
    """The letters of each term, with 0 for an ellipsis, and whether the last term is the result."""
    terms: List[List[int]] = []
    term: List[int] = []
    explicit = False
    dots = 0
    for i in range(len(equation)):
        code, previous = nd.byte_at(equation, i), nd.byte_at(" " + equation, i)
        is_arrow = (previous == nd.byte_at("-", 0)) == (code == nd.byte_at(">", 0))
        assert is_arrow, "einsum found half an arrow"
        assert dots == 0 or code == nd.byte_at(".", 0), "einsum found a dot outside an ellipsis"
        dots = dots + 1 if code == nd.byte_at(".", 0) else dots
        if code == nd.byte_at(",", 0) or code == nd.byte_at(">", 0):
            assert not explicit, "einsum has only one result"
            explicit = code == nd.byte_at(">", 0)
            terms.append(term)
            term = []
        elif dots == 3:
            term.append(0)
            dots = 0
        elif code not in [nd.byte_at(" -.", k) for k in range(3)]:
            is_letter = (code | 32) >= nd.byte_at("a", 0) and (code | 32) <= nd.byte_at("z", 0)
            assert is_letter, "einsum's subscripts must be letters"
            term.append(code)
    assert dots == 0, "einsum found a dot outside an ellipsis"
    return terms + [term], explicit


def dimension_labels(term: List[int], hidden: int) -> List[int]:
    """An ellipsis stands for `hidden` dimensions, labelled up to -1 so that they broadcast."""
    labels: List[int] = []
    for code in term:
        labels += [d - hidden for d in range(hidden)] if code == 0 else [code]
    return labels


def label_position(labels: List[int], label: int) -> int:
    position = -1
    for d in range(len(labels)):
        position = d if labels[d] == label else position
    return position


def by_labels(x: Tensor, own: List[int], wanted: List[int], sizes: List[int]) -> Tensor:
    """A label that the tensor has twice walks its diagonal, and one that it lacks broadcasts."""
    places = [label_position(wanted, label) for label in own]
    walks = [(places[d], d, 1 if x.size(d) == sizes[places[d]] else 0) for d in range(x.dim())]
    return nd.view(x, sizes, origin(x), walks)


def label_sizes(wanted: List[int], operands: List[Tensor], labels: List[List[int]]) -> List[int]:
    sizes = [1 for _ in range(len(wanted))]
    for i in range(len(operands)):
        for d in range(operands[i].dim()):
            size, own = operands[i].size(d), labels[i]
            assert size == operands[i].size(label_position(own, own[d])), "a diagonal is not square"
            place = label_position(wanted, own[d])
            if place >= 0:
                sizes[place] = broadcast_sizes([sizes[place]], [size])[0]
    return sizes


def labelled_product(
    a: Tensor, left: List[int], b: Tensor, right: List[int], needed: List[int]
) -> Tuple[Tensor, List[int]]:
    """Sums over each label that is not needed later."""
    batch: List[int] = []
    rows: List[int] = []
    columns: List[int] = []
    summed: List[int] = []
    for label in left + right:
        if label not in batch + rows + columns + summed:
            if label not in needed:
                summed.append(label)
            elif label not in left:
                columns.append(label)
            elif label in right:
                batch.append(label)
            else:
                rows.append(label)
    outer, height, width, depth = [
        label_sizes(group, [a, b], [left, right]) for group in [batch, rows, columns, summed]
    ]
    x = by_labels(a, left, batch + rows + summed, outer + height + depth)
    y = by_labels(b, right, batch + summed + columns, outer + depth + width)
    k, n = element_count(depth), element_count(width)
    product = contracted(x.reshape(outer + height + [k]), y.reshape(outer + [k, n]), len(batch))
    return converted(product, a.dtype).reshape(outer + height + width), batch + rows + columns


def widens_integers(
    a: Tensor, left: List[int], b: Tensor, right: List[int], wanted: List[int]
) -> bool:
    """LibTorch sums an operand alone where the other has size 1, which gives integers 64 bits. It
    then multiplies matrices of one dtype, or promotes if nothing is left to sum."""
    sums_a, sums_b, sums_both = False, False, False
    for label in left + right:
        if label not in wanted:
            has_a = label_sizes([label], [a], [left])[0] != 1
            has_b = label_sizes([label], [b], [right])[0] != 1
            sums_a, sums_b = sums_a or (has_a and not has_b), sums_b or (has_b and not has_a)
            sums_both = sums_both or (has_a and has_b)
    first = summand(a, None).dtype if sums_a else a.dtype
    second = summand(b, None).dtype if sums_b else b.dtype
    fits = not sums_both or (first == second and first != torch.bool)
    assert fits, "the factors of a product need one dtype, which is not bool"
    return sums_a or sums_b


def factor_model(x: Tensor, own: List[int], wanted: List[int], sizes: List[int]) -> Tensor:
    """LibTorch first sums over the labels that only this operand has."""
    kept: List[int] = []
    for label in wanted:
        if label in own:
            kept.append(label)
    if len(own) > len(kept):
        return by_labels(nd.empty(label_sizes(kept, [x], [own]), x.dtype), kept, wanted, sizes)
    return by_labels(x, own, wanted, sizes)


def product_layout(
    a: Tensor,
    left: List[int],
    b: Tensor,
    right: List[int],
    wanted: List[int],
    in_memory: List[int],
    result: Tensor,
) -> Tensor:
    """LibTorch's last product is elementwise if it sums over nothing, and otherwise a batch of
    matrices, which it transposes if all columns are wanted before all rows."""
    sizes, sums = result.size(), False
    for label in left:
        sums = sums or (label in right and label not in wanted)
    if not sums:
        models = [factor_model(a, left, wanted, sizes), factor_model(b, right, wanted, sizes)]
        return nd.laid_out("with_number", models, result)
    batch: List[int] = []
    rows: List[int] = []
    columns: List[int] = []
    transposes = True
    for label in wanted:
        if label in left and label in right:
            batch.append(label)
        elif label in left:
            rows.append(label)
        else:
            columns.append(label)
            transposes = transposes and len(rows) == 0
    order = batch + (columns + rows if transposes else rows + columns)
    if order == in_memory:
        return result
    room = nd.empty(label_sizes(order, [result], [wanted]), result.dtype)
    return nd.laid_out("preserve", [by_labels(room, order, wanted, sizes)], result)


def path_step(path: Optional[List[int]], step: int, count: int) -> Tuple[int, int]:
    """Which two of the remaining operands to multiply. Their product then comes last."""
    if path is not None and nd.is_known(path):
        assert len(path) == 2 * (step + count - 1), "einsum's path needs a pair for each product"
        i, j = path[2 * step], path[2 * step + 1]
        if nd.is_known(i) and nd.is_known(j):
            assert i != j and min(i, j) >= 0 and max(i, j) < count, "einsum's path is invalid"
            return min(i, j), max(i, j)
    return 0, 1 if step == 0 else count - 1


def einsum(equation: str, tensors: List[Tensor], path: Optional[List[int]]) -> Tensor:
    if not nd.is_known(tensors):
        nd.refuse("einsum needs a list of known length")
    terms, explicit = subscript_terms(equation)
    assert len(terms) - int(explicit) == len(tensors), "einsum needs a term for each tensor"
    labels: List[List[int]] = []
    every: List[int] = []
    hidden = 0
    for i in range(len(tensors)):
        own = tensors[i].dim() - len(terms[i]) + 1 if 0 in terms[i] else 0
        labels.append(dimension_labels(terms[i], own))
        assert len(labels[i]) == tensors[i].dim(), "a term of einsum does not fit its tensor"
        every += labels[i]
        hidden = max(hidden, own)
    wanted = dimension_labels(terms[-1] if explicit else [0] + lone_letters(every), hidden)
    for d in range(len(wanted)):
        fits = wanted[d] in every and label_position(wanted, wanted[d]) == d
        assert fits, "each subscript of einsum's result must appear once, and in an operand"

    operands = tensors[:]
    for step in range(len(tensors) - 1):
        first, second = path_step(path, step, len(operands))
        b, right = operands.pop(second), labels.pop(second)
        a, left = operands.pop(first), labels.pop(first)
        if step > 0 and second == len(operands) + 1:  # The earlier product stays on the left.
            a, left, b, right = b, right, a, left
        needed = wanted[:]
        for later in labels:
            needed += later
        dtype = torch.promote_types(a.dtype, b.dtype)
        wide, is_widened = dtype if is_inexact(dtype) else torch.int64, True
        if a.dtype != wide or b.dtype != wide:
            if len(tensors) > 2:  # The dtype would depend on sizes of 1 in later operands.
                nd.refuse("einsum of three or more operands needs one dtype, and no narrow integer")
            is_widened = widens_integers(a, left, b, right, wanted)
        product, kept = labelled_product(
            converted(a, wide), left, converted(b, wide), right, needed
        )
        if step == len(tensors) - 2:
            result = by_labels(product, kept, wanted, label_sizes(wanted, [product], [kept]))
            result = product_layout(a, left, b, right, wanted, kept, result)
            return result if dtype == wide or is_widened else converted(result, dtype)
        operands.append(product)
        labels.append(kept)
    x, current = operands[0], labels[0]
    order = wanted[:]
    for label in current:
        if label not in order:
            order.append(label)
    x = by_labels(x, current, order, label_sizes(order, [x], [current]))
    extra = [d for d in range(len(wanted), len(order))]
    return x.sum(extra) if len(extra) > 0 else x


def lone_letters(labels: List[int]) -> List[int]:
    """Those that appear once, in alphabetical order."""
    letters: List[int] = []
    for d in range(len(labels)):
        if labels[d] > 0 and labels[d] not in labels[:d] + labels[d + 1 :]:
            smaller = 0
            for letter in letters:
                smaller += int(letter < labels[d])
            letters.insert(smaller, labels[d])
    return letters


def _trilinear(
    i1: Tensor,
    i2: Tensor,
    i3: Tensor,
    expand1: List[int],
    expand2: List[int],
    expand3: List[int],
    sumdim: List[int],
    unroll_dim: int,
) -> Tensor:
    """Each factor lacks the dimensions that are listed for it. The others serve as its labels."""
    rank = i1.dim() + len(expand1)
    assert unroll_dim >= 0 and unroll_dim < rank, "the dimension to unroll is out of range"
    first, second, third, wanted = [
        other_dims(rank, [wrap_dim(d, rank) for d in dims])
        for dims in [expand1, expand2, expand3, sumdim]
    ]
    fits = len(first) == i1.dim() and len(second) == i2.dim() and len(third) == i3.dim()
    assert fits, "the expanded factors must have one rank"
    for d in range(rank):
        assert d in first + second + third, "each dimension must belong to some factor"
    assert i1.dtype == i2.dtype and i1.dtype == i3.dtype, "the factors have different dtypes"
    pair, labels = labelled_product(i1, first, i2, second, wanted + third)
    product, kept = labelled_product(pair, labels, i3, third, wanted)
    return nd.dense(by_labels(product, kept, wanted, label_sizes(wanted, [product], [kept])))
