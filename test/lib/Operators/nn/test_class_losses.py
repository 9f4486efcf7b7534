import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import sample, stepped
from harness import check, raises


def test_likelihoods():
    def program(x: Tensor, classes: Tensor, weight: Tensor):
        return (
            F.nll_loss(x, classes, reduction="none"),
            F.cross_entropy(x, classes, weight, label_smoothing=0.2),
            F.cross_entropy(x[0, :, 0], weight, weight, label_smoothing=0.1),
        )

    x, weight = stepped(2, 4, 3), torch.rand(4)
    classes = torch.tensor([[0, 3, -100], [2, 2, 1]])
    calls = [(x, classes, weight), (x, torch.full((2, 3), -100), weight)]
    check(program, None, *calls, raises(x, classes + 1, weight), raises(x, classes[:1], weight))


def test_margins():
    def program(x: Tensor, lists: Tensor):
        return (
            F.multi_margin_loss(x, lists[:, 0], 2, 0.5, x[0], reduction="none"),
            F.multilabel_margin_loss(x, lists, reduction="none"),
        )

    x, lists = sample(2, 4), torch.tensor([[3, 3, -1, 1], [0, 2, 1, -1]])
    check(program, None, (x, lists), raises(x, lists + 1), raises(x, lists - 1))
