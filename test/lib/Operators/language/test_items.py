import math

import torch

from formulas import compare


def test_elements_become_numbers():
    compare(
        """x.item(); int(x); float(x); bool(x); torch.jit.annotate(List[float], x.tolist())
        torch.jit.annotate(List[List[bool]], (x[None] > 0).tolist())""",
        *(dict(x=torch.tensor(x)) for x in ([-2.5], [0.0], [math.nan], [1e30], [], [1.0, 2.0])),
    )
