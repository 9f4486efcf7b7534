import math

import torch

from formulas import compare, stepped


def test_infinities():
    infinite = torch.tensor([[-math.inf, -math.inf], [math.inf, 1], [1e3, 1e3]])
    compare(
        "x.logsumexp(1); torch._safe_softmax(x, 1); torch._log_softmax(x, 0, False)",
        *(dict(x=x) for x in (stepped(3, 19), stepped(2, 0), infinite)),
    )
