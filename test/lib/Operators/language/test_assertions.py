import pytest
import torch
from torch import Tensor, ones, zeros

import quench
from harness import check, raises


def test_assertions_raise_with_their_messages():
    # Scripting removes the forms that give no result as dead code.
    def program(x: Tensor, n: int):
        token = torch.ops.aten._functional_assert_async(x, "nothing is left", x)
        token = torch.ops.aten._functional_assert_scalar(n - 4, "n is four", token)
        return torch.ops.aten._functional_sym_constrain_range_for_size(n, None, 9, token)

    rejected = [raises(x, 3) for x in [zeros(1), ones(2), ones(0)]]
    rejected += [raises(ones(1), n) for n in [4, -1, 10]]
    model = check(program, None, (ones(1), 0), (-ones(1) / 2, 9), *rejected)
    with pytest.raises(quench.RunError, match="nothing is left"):
        model(zeros(1), 3)
