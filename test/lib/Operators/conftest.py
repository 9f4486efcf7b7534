import copy

import pytest
import torch

import quench
from harness import assert_same


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


@pytest.fixture
def check_exported():
    """For operators that a script cannot call. All calls have the sizes of the first."""

    def check(function, *calls, same=assert_same):
        model = quench.compile(torch.export.export(Function(function), copy.deepcopy(calls[0])))
        for number, call in enumerate(calls):
            same(model(*copy.deepcopy(call)), function(*copy.deepcopy(call)), f"call {number}")
        return model

    return check
