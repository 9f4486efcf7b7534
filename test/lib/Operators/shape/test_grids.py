import torch

from formulas import compare


def test_grids_and_classes():
    compare(
        """torch.meshgrid([i, i.sum(), i[1:]], indexing="xy") + [torch.cartesian_prod(i, i[:2])]
        [torch.combinations(i, 3), torch.combinations(i, 2, True)]
        F.one_hot(i); F.one_hot(i[None], 3)""",
        *(dict(i=torch.tensor(i).long()) for i in ([2, 0, 4, 1], [1], [], [-1, 0])),
    )
