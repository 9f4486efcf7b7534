import math

import torch

from formulas import compare, sample, stepped


def test_variances():
    compare(
        """x.var(); x.std(1); x.var([0], False, True); torch.var_mean(x, 1)
        torch.std_mean(x, [0, 1], correction=2); x.to(torch.bfloat16).std(0)""",
        *(dict(x=x) for x in (stepped(3, 19), sample(3, 19) + 100, sample(1, 1), sample(2, 0))),
        rejected="x.long().var()",
    )


def test_norms():
    infinite = torch.tensor([[-math.inf, -math.inf], [math.inf, 1], [1e3, 1e3]])
    compare(
        """x.norm(2); x.norm(1, [1], True); F.normalize(x); x.logsumexp(1)
        torch.linalg.vector_norm(x, p, [1]); F.cosine_similarity(x, x[:1] + 1)""",
        *(dict(x=stepped(3, 19), p=p) for p in (0.0, 0.5, 3.0, -1.0, math.inf, -math.inf)),
        *(dict(x=x, p=2.0) for x in (sample(2, 0), torch.zeros(2, 2), infinite)),
    )
