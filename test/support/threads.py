"""Compares a model with LibTorch, and with itself on other numbers of threads."""

import os

import torch

import quench
from harness import check

IS_NATIVE = "QUENCH_TEST_TARGET" not in os.environ


def check_on_threads(program, inputs, calls, folder, **options):
    """Like `check`. Each call must also give the same bits on 1, 3 and 7 threads."""
    model = check(program, inputs, *calls, **options)
    if IS_NATIVE:
        model.save(folder / "model.so")
        for threads in (1, 3, 7):
            other = quench.load(folder / "model.so", threads=threads)
            for call in calls:
                torch.testing.assert_close(
                    other(*call), model(*call), rtol=0, atol=0, equal_nan=True
                )
    return model
