import torch.nn.functional as F
from torch import Tensor

from formulas import sample, stepped
from harness import check, raises


def test_losses_of_elements_and_vectors():
    def program(x: Tensor, y: Tensor, p: Tensor):
        return (
            F.l1_loss(x, y) + F.mse_loss(x, y, reduction="sum"),
            F.smooth_l1_loss(x, y, beta=0.5) + F.huber_loss(x, y, "none", 2.0),
            F.binary_cross_entropy(p, y.sigmoid(), y[0], reduction="none"),
            F.binary_cross_entropy_with_logits(x, p, y[0], pos_weight=p[0]),
            F.kl_div(x, p, reduction="sum") + F.poisson_nll_loss(x, p * 3, full=True),
            F.soft_margin_loss(x, y.sign()) + F.hinge_embedding_loss(x, y.sign()),
            F.margin_ranking_loss(x, p, y.sign(), 0.5),
            F.cosine_embedding_loss(x, p, y[:, 0].sign(), 0.1, reduction="none"),
        )

    x, y, p = stepped(3, 11), sample(3, 11), (sample(3, 11) * 0.5).clamp(0, 1)
    check(program, None, (x, y, p), raises(x, y, p + 0.5))
