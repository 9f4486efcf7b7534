import warnings

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from formulas import compare, sample
from harness import check


def test_dropout_outside_training_is_the_input():
    compare(
        "F.dropout(x, 0.5, False).zero_(); F.dropout2d(x, 0.5, False); F.dropout(x, 0.0, True)",
        dict(x=sample(2, 3, 4, 5)),
        rejected="torch.dropout(x, 1.5, False); torch.dropout(x.int(), 0.5, True)",
    )


def test_unseeded_dropout_has_the_rate_and_the_scale():
    def program(x: Tensor):
        return F.dropout(x, 0.25, True), F.dropout1d(x, 0.25, True)

    elements, channels = quench.compile(torch.jit.script(program), ["f32[M,N]"])(
        torch.full((4000, 9), 3.0)
    )
    for result in elements, channels:
        assert result.unique().tolist() == [0, 4] and abs(result.mean() - 3) < 0.15
    assert (channels.std(1) == 0).all() and (elements.std(1) > 0).any()


class InTraining(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.drop = nn.BatchNorm1d(3, momentum=None), nn.Dropout(0.3, inplace=True)
        self.lstm = nn.LSTM(4, 2, 2, dropout=0.4, bidirectional=True, batch_first=True)
        self.attention = nn.MultiheadAttention(4, 2, dropout=0.2)

    def forward(self, x: Tensor, seed: int):
        torch.manual_seed(seed)
        y = self.lstm(self.drop(self.norm(x)))[0]
        return self.attention(y, y, y, need_weights=False)[0], self.norm.running_var


def test_a_module_in_training_mode_behaves_so_and_warns_once():
    calls = [(sample(n, 3, 4), n) for n in (2, 5, 1)]
    with pytest.warns(UserWarning, match="training mode") as caught:
        check(torch.jit.script(InTraining()), ["f32[B,3,4]", "int"], *calls)
    assert "".join(str(warning.message) for warning in caught).count("training mode") == 1


def test_the_warning_is_for_a_mode_that_matters():
    with pytest.warns(UserWarning, match="training mode"):
        quench.compile(torch.jit.trace(nn.Dropout(), sample(3), check_trace=False), ["f32[N]"])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*training mode")
        quench.compile(torch.jit.script(nn.Tanh()), ["f32[N]"])
        quench.compile(torch.jit.script(nn.Dropout().eval()), ["f32[N]"])
