import math

import torch

from formulas import compare, sample, stepped


def test_norms():
    infinite = torch.tensor([[-math.inf, -math.inf], [math.inf, 1], [1e3, 1e3]])
    compare(
        """x.norm(2); x.norm(1, [1], True); F.normalize(x); x.dist(x[:1], p)
        torch.linalg.vector_norm(x, p, [1]); F.cosine_similarity(x, x[:1] + 1)""",
        *(dict(x=stepped(3, 19), p=p) for p in (0.0, 0.5, 3.0, -1.0, math.inf, -math.inf)),
        *(dict(x=x, p=2.0) for x in (sample(2, 0), torch.zeros(2, 2), infinite)),
        dict(x=sample(2, 0), p=math.inf),
    )


def test_scaling_by_norms():
    compare(
        """x.renorm(2, 1, 3.5); torch._weight_norm(x, x[:, :1] + 1, 0)
        torch.norm_except_dim(x[0], 2, 0); torch.linalg.vector_norm(torch.complex(x, x + 1), 3)""",
        dict(x=sample(3, 19)),
        rejected="x.renorm(0, 1, 1); x.long().norm(2)",
    )
