"""The comparison that all other tests rest on."""

import math

import pytest
import torch

from harness import assert_same


@pytest.mark.parametrize("huge", [1, 990])
def test_huge_elements_hide_no_error(huge):
    want = torch.cat([torch.full([huge], -1e9), torch.randn(1000 - huge)])
    assert_same(want * (1 + 1e-6), want)
    with pytest.raises(AssertionError):
        assert_same(want + 0.01, want)


@pytest.mark.parametrize("special", [math.inf, math.nan])
def test_a_number_is_not_close_to_what_is_none(special):
    pair = torch.tensor([1.0, special]), torch.tensor([1.0, 3e38])
    assert_same(pair[0].clone(), pair[0])
    for got, want in (pair, pair[::-1]):
        with pytest.raises(AssertionError):
            assert_same(got, want)
