import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import compare, sample, stepped
from harness import check, raises


def test_embedding():
    compare(
        "F.embedding(i, w); F.embedding(i.int().sum(), w)",
        *(
            dict(i=torch.tensor(i, dtype=torch.int64), w=stepped(5, 19))
            for i in ([[0, 4], [0, 0]], [[]], [[5]], [[-1]])
        ),
        rejected="F.embedding(i.float(), w)",
    )


def test_bags_and_a_largest_norm():
    def program(i: Tensor, w: Tensor, offsets: Tensor):
        return (
            F.embedding_bag(i, w, offsets, mode="sum", per_sample_weights=i * 0.5),
            F.embedding_bag(i, w, offsets, mode="mean", padding_idx=-1),
            F.embedding_bag(i, w, offsets, mode="max", padding_idx=1),
            F.embedding(i, w, max_norm=5.0),
        )

    i, w = torch.tensor([1, 4, 0, 4, 2, 2]), sample(5, 9)
    calls = [(i, w, torch.tensor(offsets)) for offsets in ([0, 1, 1, 2], [0, 6])]
    errors = [raises(i, w, torch.tensor(offsets)) for offsets in ([1, 2], [0, 7])]
    check(program, None, *calls, *errors, raises(i + 1, w, torch.tensor([0])))
