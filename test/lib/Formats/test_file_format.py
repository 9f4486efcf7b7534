"""A file's format is told by its contents, which a log may resemble."""

import pytest
import torch

from harness import assert_same
from printing import compile_text


@pytest.mark.parametrize("start", ["RESNET18", "The PTMF model", "PK"])
def test_a_log_that_starts_like_another_format_is_text(start):
    x = torch.randn(3)
    assert_same(compile_text(f"{start}\ngraph(%x : Float(3)):\nreturn (%x)\n")(x), x)
