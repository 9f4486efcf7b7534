import os

import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def pytest_configure():
    """A sanitizer that was preloaded for the compiled models would only slow the compiler down."""
    if "QUENCH_SANITIZE" in os.environ:
        os.environ.pop("LD_PRELOAD", None)
