import pytest
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from formulas import sample, stepped
from harness import check, raises


class Packed(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor, lengths: Tensor):
        result, state = self.layer(pack_padded_sequence(x, lengths))
        return result.data, pad_packed_sequence(result, True, -1.0, 6), state


@pytest.mark.parametrize(
    "layer",
    [nn.LSTM(3, 5, proj_size=2), nn.GRU(3, 5, bidirectional=True)],
    ids=["projected", "gru"],
)
def test_recurrent_layers(layer):
    x = stepped(5, 4, 3)
    calls = [(x, torch.tensor([5, 3, 3, 1])), (sample(3, 1, 3), torch.tensor([2]))]
    errors = [raises(x, torch.tensor(n)) for n in ([3, 4, 1, 1], [2, 2, 1, 0], [2], [6, 1, 1, 1])]
    check(Packed(layer), None, *calls, *errors)
