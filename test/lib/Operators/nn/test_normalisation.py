import torch
import torch.nn.functional as F
from torch import Tensor, nn

from formulas import compare, sample, stepped
from harness import check


def test_normalisation():
    compare(
        """F.layer_norm(x.mT, [6], w, b); F.layer_norm(x, x.shape[1:]); F.group_norm(x, 2, w, b)
        F.batch_norm(x, b, w.abs(), w, b); F.batch_norm(x, None, None, training=True)
        F.instance_norm(x); torch.rms_norm(x.mT, [6], w)
        F.layer_norm(x.mT.to(torch.bfloat16), [6], w, b)""",
        *(
            dict(x=x, w=sample(6), b=sample(6))
            for x in (stepped(3, 6, 19), sample(1, 6, 5) + 30, sample(0, 6, 5), sample(2, 5, 3))
        ),
    )


def test_training_moves_the_running_statistics():
    model = nn.Sequential(nn.InstanceNorm1d(3, track_running_stats=True), nn.BatchNorm1d(3))
    check(torch.jit.script(model), ["f32[B,3,T]"], (sample(2, 3, 5),), (stepped(1, 3, 9),))

    def program(x: Tensor, mean: Tensor, var: Tensor):
        F.instance_norm(x, mean, var, momentum=0.3)
        return torch.native_batch_norm(x, None, None, mean, var, True, 0.2, 1e-3)

    check(program, None, (stepped(2, 3, 5), sample(3), sample(3).abs()))


def test_statistics_as_results_and_weight_norm():
    def program(x: Tensor, g: Tensor):
        return (
            torch.native_layer_norm(x, [5], None, None, 1e-3),
            torch.native_group_norm(x, None, None, 2, 6, 5, 3, 1e-3),
            torch._weight_norm(x, g, 0),
        )

    check(program, None, (sample(2, 6, 5), sample(2, 1, 1)))
