import functools
import os

import pytest
import torch

import quench


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def unsanitized(monkeypatch):
    """For a test whose models are loaded by other programs, which have no sanitizer."""
    monkeypatch.delenv("QUENCH_SANITIZE", raising=False)


def pytest_configure():
    """A sanitizer that was preloaded for the compiled models would only slow the compiler down."""
    os.environ["QUENCH_MODEL_CACHE"] = ""
    os.environ["QUENCH_VERIFY_EACH"] = "1"
    # The reference for quantised models is oneDNN's VNNI kernel. Its AMX one breaks ties otherwise.
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_BF16"
    if "QUENCH_SANITIZE" in os.environ:
        os.environ.pop("LD_PRELOAD", None)
    if target := os.environ.get("QUENCH_TEST_TARGET"):
        compile_for = functools.partial(quench.compile, target=target)
        quench.compile = lambda *given, cpu=None, **options: compile_for(*given, **options)
