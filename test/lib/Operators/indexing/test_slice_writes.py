import torch

from formulas import compare, sample, stepped


def test_narrow_and_wide_slices():
    compare(
        """x.index_add_(0, i, s, alpha=2); x.index_fill(0, -i, 3); x.index_put([-i], s, True)
        x.index_reduce(0, i, s, "mean", include_self=False); x.index_reduce(0, i, s, "amax")
        x.t().index_copy(1, i[:2], s[:2].t())""",
        *(
            dict(x=stepped(4, width), i=torch.tensor(i).long(), s=sample(len(i), width))
            for width, i in [(3, [3, 0, 3]), (19, [3, 0, 3]), (19, []), (19, [4]), (1, [4])]
        ),
        rejected="x.index_add(0, i, s[:, 1:])",
    )
