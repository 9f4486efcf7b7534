"""The gradients of the primitives. Each rule takes `g`, the gradient of the primitive's result.

The rules are made of operators, and so can be differentiated in turn.
"""

import math
from typing import List, Tuple

import torch
from torch import Tensor

from ..complex.parts import from_parts, split_parts
from ..core import nd
from ..core.promotion import converted, widened
from ..core.roles import implicit
from ..core.sizes import element_count, surely
from ..core.tags import plain_formula
from ..indexing.indexing import spread
from ..indexing.writes import add_at
from ..linalg.matmul import contracted
from ..shape.views import box, broadcast, mT, origin, other_dims, rearranged


def where_present(g: Tensor, is_present: bool) -> Tensor:
    return g if surely(is_present) else torch.where(nd.fill([], is_present, torch.bool), g, 0)


@implicit
def settled_gradient(g: Tensor, is_present: bool) -> Tensor:
    return nd.dense(where_present(g, is_present))


@implicit
def gradient_sum(a: Tensor, has_a: bool, b: Tensor, has_b: bool) -> Tensor:
    return where_present(a, has_a) + where_present(b, has_b)


def unary_gradient(function: str, g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    if function == "sqrt":
        return g / (y * 2)
    if function == "exp" or function == "expm1":
        return g * (y if function == "exp" else y + 1)
    if function == "log" or function == "log1p":
        return g / (x if function == "log" else x + 1)
    if function == "log2" or function == "log10":
        return g / (x * math.log(2.0 if function == "log2" else 10.0))
    if function == "tanh" or function == "tan":
        return g * (-(y * y) + 1 if function == "tanh" else y * y + 1)
    if function == "erf":
        return g * (-(x * x)).exp() * (2 / math.sqrt(math.pi))
    if function == "sin" or function == "cos":
        return g * (x.cos() if function == "sin" else -x.sin())
    if function == "sinh" or function == "cosh":
        return g * (x.cosh() if function == "sinh" else x.sinh())
    if function == "asin" or function == "acos":
        return (g if function == "asin" else -g) * (-(x * x) + 1).rsqrt()
    if function != "atan":
        nd.refuse("nd.map's function '" + function + "' has no derivative")
    return g / (x * x + 1)


def binary_gradient(
    function: str, which: int, g: Tensor, a: Tensor, b: Tensor, y: Tensor
) -> Tensor:
    if function == "mul" or function == "fma":
        return g * (b if which == 0 else a)
    if function == "div":
        return g / b if which == 0 else -g * (y / b)
    if function == "rem":
        return g if which == 0 else -g * (a / b).trunc()
    if function == "pow":
        if which == 0:
            return torch.where(b == 0, 0, g * b * a ** (b - 1))
        return torch.where((a == 0) & (b >= 0), 0, g * y * a.log())
    if function == "max" or function == "min":
        loses = a < b if (function == "max") == (which == 0) else a > b
        return torch.where(loses, 0, torch.where(a == b, g / 2, g))
    if function == "atan2":
        square = a * a + b * b
        return torch.where(square == 0, 0, g * (b if which == 0 else -a) / square)
    if function != "copysign":
        nd.refuse("nd.map's function '" + function + "' has no derivative")
    return g * (a.sign() * y.sign()) if which == 0 else torch.zeros_like(g)


@implicit
def map_gradient(
    function: str, which: int, g: Tensor, inputs: List[Tensor], y: Tensor, operator: str
) -> Tensor:
    """In the side of a formula that is discarded, no gradient times an infinite slope is none."""
    x = inputs[which]
    if function in ["cast", "like", "add"] or (function == "fma" and which == 2):
        return converted(g, x.dtype)
    if function == "complex":
        return split_parts(g)[0] if which == 0 else split_parts(g)[1]
    if function == "real" or function == "imag":
        zeros = nd.fill(g.size(), 0, g.dtype)
        return from_parts(g, zeros) if function == "real" else from_parts(zeros, g)
    if function == "sub" or function == "neg":
        return g if function == "sub" and which == 0 else -g
    if function == "select":
        return torch.where(inputs[0], g, 0) if which == 1 else torch.where(inputs[0], 0, g)
    if function == "abs":
        return g * x.sign() if operator == "abs" else torch.where(x == 0, 0, g * x.sign())
    if function in ["floor", "ceil", "trunc", "round"]:
        return torch.zeros_like(g)
    if len(inputs) == 1:
        result = unary_gradient(function, g, x, y)
    else:
        result = binary_gradient(function, which, g, inputs[0], inputs[1], y)
    is_plain = function == operator or nd.has_tag(operator, plain_formula)
    if is_plain or function in ["max", "min", "tanh", "sin", "cos"]:
        return result
    return torch.where((g == 0) & result.isnan(), 0, result)


def products_before(rows: Tensor) -> Tensor:
    sizes = rows.size()[:-1] + [rows.size(-1) + 1]
    shifted = nd.pad(rows, sizes, origin(rows)[:-1] + [1], 1).cumprod(-1)
    return box(shifted, origin(rows), rows.size())


@implicit
def reduce_gradient(reduction: str, g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    sizes = x.size()
    if reduction == "sum":
        return spread(g, 0, sizes)
    if reduction == "product":
        rows = nd.reshape(x, g.size() + [nd.as_size(element_count(sizes[g.dim() :]))], False)
        others = products_before(rows) * products_before(rows.flip([-1])).flip([-1])
        return spread(g, 0, sizes) * nd.reshape(others, sizes, False)
    wins = (x == spread(y, 0, sizes)) | x.isnan()
    winners = nd.reduce("sum", converted(wins, g.dtype), x.dim() - g.dim())
    return torch.where(wins, spread(g / winners, 0, sizes), 0)


@implicit
def contract_gradient(which: int, g: Tensor, left: Tensor, right: Tensor, batch: int) -> Tensor:
    rows = g.dim() - 1
    if which == 1:
        kept = other_dims(left.dim(), other_dims(rows, [])[batch:])
        return contracted(rearranged(left, kept + other_dims(left.dim(), kept)), g, batch)
    if right.dim() == batch + 2:
        return contracted(g, mT(right), batch)
    depth = nd.as_size(element_count(right.size()[batch:-1]))
    matrices = nd.reshape(right, right.size()[:batch] + [depth, right.size(-1)], False)
    return nd.reshape(contracted(g, mT(matrices), batch), left.size(), False)


@implicit
def reshape_gradient(g: Tensor, sizes: List[int]) -> Tensor:
    return nd.reshape(g, sizes, False)


@implicit
def gradient_part(g: Tensor, starts: List[int], sizes: List[int]) -> Tensor:
    return box(g, starts, sizes)


def with_writes(target: Tensor, places: List[Tensor], values: Tensor, reduction: str) -> Tensor:
    result = nd.dense(target)
    nd.scatter(result, places, broadcast(values, places[0].size()), reduction)
    return result


@implicit
def gather_gradient(g: Tensor, sizes: List[int], places: List[Tensor]) -> Tensor:
    total = nd.fill(sizes, 0, widened(g).dtype)
    add_at(total, places, widened(g))
    return converted(total, g.dtype)


@implicit
def add_gather_gradient(total: Tensor, g: Tensor, places: List[Tensor]) -> None:
    add_at(total, places, g)


@implicit
def scatter_gradients(
    reduction: str, g: Tensor, before: Tensor, places: List[Tensor], values: Tensor
) -> Tuple[Tensor, Tensor]:
    """Those of the target before, and of the values. The compiler clears replaced places."""
    if reduction == "sum" or reduction == "replace":
        return g, nd.gather(g, places)
    if reduction == "product":
        factors = torch.where(values == 0, 1, values)
        product = g * with_writes(torch.ones_like(g), places, factors, "prod")
        own_zeros = converted(values == 0, g.dtype)
        zeros = with_writes(torch.zeros_like(g), places, own_zeros, "sum")
        others = nd.gather(product * before, places) / factors
        counts = nd.gather(zeros, places) == own_zeros
        return torch.where(zeros == 0, product, 0), torch.where(counts, others, 0)
    after = with_writes(before, places, values, "a" + reduction)
    stays, wins = before == after, values == nd.gather(after, places)
    share = g / with_writes(converted(stays, g.dtype), places, converted(wins, g.dtype), "sum")
    return torch.where(stays, share, 0), torch.where(wins, nd.gather(share, places), 0)
