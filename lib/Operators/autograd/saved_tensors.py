"""Which tensors LibTorch's operators save for the backward pass, and which views they seal.

The compiler needs none of this for a gradient. It only raises, as LibTorch does, when a pass finds
such a tensor freed or overwritten. PyTorch does not promise what an operator saves, so this holds
the common ones, and only what they save on every input.
"""

from typing import List, Tuple


def saves_its_input(name: str) -> bool:
    # fmt: off
    return name in [
        "abs", "acos", "acosh", "amax", "amin", "asin", "asinh", "atan", "atanh", "clamp",
        "clamp_max", "clamp_min", "cos", "cosh", "cumprod", "digamma", "elu", "erf", "erfc",
        "erfinv", "gelu", "hardsigmoid", "hardswish", "hardtanh", "layer_norm", "leaky_relu",
        "lgamma", "linalg_vector_norm", "log", "log10", "log1p", "log2", "log_sigmoid", "logit",
        "logsumexp", "mish", "norm", "pow", "prod", "silu", "sin", "sinc", "sinh", "softplus",
        "square", "std", "var",
    ]
    # fmt: on


def saves_its_result(name: str) -> bool:
    # fmt: off
    return name in [
        "amax", "amin", "cumprod", "exp", "exp2", "expm1", "linalg_vector_norm", "log_softmax",
        "logsumexp", "norm", "prod", "reciprocal", "relu", "rsqrt", "sigmoid", "softmax", "sqrt",
        "std", "tan", "tanh",
    ]
    # fmt: on


def implicit_saved_tensors(name: str, has_batch: bool) -> List[Tuple[int, int]]:
    """Pairs of an operand that may require a gradient, and the one that is then saved.

    The result is -1, and -2 is what may be a copy. `has_batch` says that a rank is above 2.
    """
    if name == "matmul" and has_batch:
        return [(0, -2), (1, -2)]
    if name == "linear" and has_batch:
        return [(0, 1), (1, -2)]
    if name in ["mul", "mm", "bmm", "mv", "dot", "matmul", "linear"]:
        return [(0, 1), (1, 0)]
    if name == "div":
        return [(0, 1), (1, 0), (1, 1)]
    if name in ["atan2", "maximum", "minimum"]:
        return [(0, 0), (0, 1), (1, 0), (1, 1)]
    if name in ["conv1d", "conv2d", "conv3d"]:
        return [(0, -2), (1, -2)]
    if name == "addmm":
        return [(1, 2), (2, 1)]
    if name == "where":
        return [(1, 0), (2, 0)]
    if name in ["embedding", "masked_fill"]:
        return [(0, 1)]
    if name in ["gather", "index_select"]:
        return [(0, 2)]
    pairs: List[Tuple[int, int]] = []
    if saves_its_input(name):
        pairs.append((0, 0))
    if saves_its_result(name):
        pairs.append((0, -1))
    return pairs


def implicit_gives_sealed_views(name: str, records: bool) -> bool:
    """Whether autograd refuses to record a write to the views that the operator gives."""
    if name in ["unbind", "split", "split_with_sizes", "chunk"]:
        return True
    # fmt: off
    return not records and name in [
        "diagonal", "expand", "expand_as", "flatten", "movedim", "narrow", "permute", "reshape",
        "select", "slice", "squeeze", "t", "transpose", "unfold", "unsqueeze", "view", "view_as",
    ]
    # fmt: on


def implicit_unpack_saved(state: List[int], is_reached: bool, frees: bool) -> None:
    """The state's only item is 0 if the tensor is intact, 1 if freed and 2 if overwritten."""
    if is_reached:
        assert state[0] != 1, "an earlier pass has freed this operator's graph; pass retain_graph"
        assert state[0] != 2, "a tensor that this operator's gradient needs has been overwritten"
        if frees:
            state[0] = 1
