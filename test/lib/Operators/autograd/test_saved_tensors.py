"""The tag `@saves` names only what LibTorch saves."""

import ast

import pytest
import torch

from operator_library import LIBRARY


def tagged():
    """Each operator, a parameter that requires a gradient, and the position of what is saved."""
    for path in sorted(LIBRARY.rglob("*.py")):
        for function in ast.parse(path.read_text()).body:
            for tag in getattr(function, "decorator_list", []):
                if isinstance(tag, ast.Call) and tag.func.id == "saves":
                    names = [parameter.arg for parameter in function.args.args]
                    for keyword in tag.keywords:
                        words = ast.literal_eval(keyword.value)
                        for word in [words] if isinstance(words, str) else words:
                            if word != "copy":
                                saved = -1 if word == "result" else names.index(word)
                                yield function.name.split("__")[0], names.index(keyword.arg), saved


def test_overwriting_what_the_tag_names_makes_libtorch_raise():
    m, index = lambda *sizes: torch.rand(*sizes or (3, 3)) + 0.1, torch.tensor([0, 1])
    operands = {
        **dict.fromkeys(
            ["amax", "amin", "cumprod", "log_softmax", "logsumexp", "softmax"], [m(), 0]
        ),
        **dict.fromkeys(["clamp", "clamp_max", "clamp_min", "pow"], [m(), 0.5]),
        **dict.fromkeys("atan2 div linear matmul maximum minimum mm mul".split(), [m(), m()]),
        **dict(
            bmm=[m(1, 3, 3), m(1, 3, 3)], mv=[m(), m(3)], dot=[m(3), m(3)], addmm=[m(), m(), m()]
        ),
        **dict(
            where=[m() > 0.5, m(), m()], masked_fill=[m(), m() > 0.5, 0], embedding=[m(), index]
        ),
        **dict(gather=[m(3), 0, index], index_select=[m(), 0, index], layer_norm=[m(), [3]]),
    }
    cases = list(tagged())
    assert ("mul", 0, 1) in cases and ("tanh", 0, -1) in cases
    for name, requiring, saved in cases:
        given = [x.clone() if torch.is_tensor(x) else x for x in operands.get(name, [m()])]
        result = getattr(torch.ops.aten, name)(
            *given[:requiring], given[requiring].requires_grad_(), *given[requiring + 1 :]
        )
        [*given, result][saved].detach().zero_()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()
            pytest.fail(f"{name} does not save {saved}")
