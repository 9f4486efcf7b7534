import math

from formulas import compare, sample


def test_distances():
    calls = [
        dict(x=sample(2, rows, width), y=sample(3, width), p=p)
        for rows, width in [(5, 7), (29, 3), (0, 2), (3, 0)]
        for p in [0.0, 0.5, 1.0, 2.0, math.inf, -1.0]
    ]
    calls[0]["x"][0, 0, 0] = calls[4]["x"][0, 0, 0] = math.nan
    compare(
        "torch.cdist(x, y, p); torch.pdist(x[0], p); F.pairwise_distance(x, y[0], keepdim=True)",
        *calls,
        rejected="torch.cdist(x, y[0]); torch.pdist(x)",
    )
