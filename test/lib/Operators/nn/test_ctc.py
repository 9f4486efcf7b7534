import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import stepped
from harness import check, raises


def test_joined_transcripts_that_repeat_are_empty_or_are_too_long():
    def program(x: Tensor, targets: Tensor, steps: Tensor, lengths: Tensor):
        return F.ctc_loss(x, targets, steps, lengths, 1, "none")

    x, targets = stepped(7, 3, 4).log_softmax(2), torch.tensor([2, 2, 0, 3, 3])
    steps, lengths = torch.tensor([7, 4, 2]), torch.tensor([3, 0, 2])
    errors = [raises(x, targets, steps + 1, lengths), raises(x, targets[1:], steps, lengths)]
    check(program, None, (x, targets, steps, lengths), *errors)
