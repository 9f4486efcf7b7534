import torch.nn.functional as F

from formulas import sample, stepped
from harness import check, raises


def test_unfold_and_fold():
    def program(x, step: int):
        columns = F.unfold(x, [2, 3], [2, 1], [1, 0], [step, 2])
        return columns, F.fold(columns, x.shape[-2:], [2, 3], [2, 1], [1, 0], [step, 2])

    calls = [(stepped(2, 3, 5, 19), 1), (sample(1, 1, 1, 3), 2), (sample(0, 2, 4, 4), 3)]
    check(program, None, *calls, raises(sample(1, 1, 4, 2), 1), raises(sample(1, 1, 4, 4), 0))
