import pytest
import torch
from torch import nn

from formulas import sample, stepped
from harness import check, raises


class Fresh(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x)


class Resumed(Fresh):
    def forward(self, x, h, c):
        return self.layer(x, (h, c))


@pytest.mark.parametrize(
    "kind, options",
    [
        (nn.LSTM, dict(num_layers=2, bidirectional=True, dropout=0.5)),
        (nn.LSTM, dict(batch_first=True, bias=False, proj_size=3)),
        (nn.GRU, dict(bidirectional=True, batch_first=True)),
        (nn.RNN, dict(nonlinearity="relu", bias=False)),
    ],
    ids=["lstm", "projected", "gru", "rnn"],
)
def test_sequences(kind, options):
    calls = [(sample(4, 3, 5),), (stepped(1, 1, 5),), raises(sample(4, 3, 6))]
    check(Fresh(kind(5, 7, **options)), None, *calls, raises(sample(0, 0, 5)))


def test_a_given_state():
    check(
        Resumed(nn.LSTM(5, 7, proj_size=3)),
        ["f32[T,?,5]", "f32[1,?,3]", "f32[1,?,7]"],
        (sample(4, 2, 5), stepped(1, 2, 3), sample(1, 2, 7)),
        (sample(4, 0, 5), sample(1, 0, 3), sample(1, 0, 7)),
        raises(sample(4, 2, 5), sample(1, 1, 3), sample(1, 2, 7)),
    )


def test_an_unbatched_sequence_of_doubles():
    check(Fresh(nn.LSTM(5, 7).double()), ["f64[4,5]"], (sample(4, 5, dtype=torch.float64),))


def test_cells():
    x, h = sample(3, 5), sample(3, 7)
    check(Resumed(nn.LSTMCell(5, 7)), None, (x, h, -h), raises(x, h, h[:1]))
    check(Fresh(nn.GRUCell(5, 7)), None, (x,), raises(h))
