"""What large weights cost: each is stored once, and the compiler holds about one copy."""

import copy
import re

import pytest
import torch
from torch import nn

import commands
from harness import check, script

MB = 2**20


class Tied(nn.Module):
    """Its sizes fill no whole panel."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(16411, 67)
        self.head = nn.Linear(67, 16411, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        rows = self.embedding(tokens)
        return rows, self.head(rows / 64)


def table_bytes(model):
    return model.embedding.weight.nbytes


def output_bytes(folder, model):
    return (
        commands.compile_to(folder / "model.so", script(model), "--input", "i64[T]").stat().st_size
    )


TOKENS = torch.tensor([0, 1, 47, 48, 9000, 16409, 16410])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_tied_weights_are_stored_once(tmp_path, dtype):
    model = Tied().to(dtype)
    check(model, ["i64[T]"], (TOKENS,), (TOKENS[-1:],))
    assert output_bytes(tmp_path, model) < 1.5 * table_bytes(model)


class ByRow(Tied):
    def forward(self, tokens):
        rows = [self.embedding.weight[int(token)] + 1 for token in tokens]
        return rows, self.head(self.embedding.weight[-2] / 64)


@pytest.mark.parametrize("target", ["cpu", "wasm", "cuda-emulated"])
def test_a_tied_table_that_is_read_by_rows(tmp_path, target):
    model = ByRow()
    check(model, ["i64[T]"], (TOKENS,), (-TOKENS,), target=target)
    if target == "cpu":
        assert output_bytes(tmp_path, model) < 1.5 * table_bytes(model)


def test_weights_that_differ_in_one_element_are_not_tied(tmp_path):
    model = Tied()
    model.head.weight = copy.deepcopy(model.head.weight)
    assert output_bytes(tmp_path, model) < 1.5 * table_bytes(model)
    model.head.weight.data[-1, -1] += 1
    check(model, ["i64[T]"], (TOKENS,))
    assert output_bytes(tmp_path, model) > 2 * table_bytes(model)


@pytest.mark.parametrize("output", ["model.so", "model.a"])
def test_the_compiler_holds_one_copy_of_the_weights(tmp_path, output):
    def peak_megabytes(width):
        """Each layer's norm is folded into its weights, which are then packed."""
        layers = [nn.Sequential(nn.Linear(width, width), nn.BatchNorm1d(width)) for _ in range(16)]
        script(nn.Sequential(*layers)).save(tmp_path / "model.pt")
        line = ["compile", "model.pt", "-o", output, "--input", f"f32[B,{width}]", "--timing"]
        # A child's peak starts from its parent's, so a small process stands between.
        steps = commands.run("timeout", 600, "quench", *line, cwd=tmp_path).stderr
        return int(re.search(r"(\d+)  total", steps)[1])

    assert peak_megabytes(2048) - peak_megabytes(512) < 1.5 * 16 * 4 * 2048**2 / MB


class Twice(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(1024, 1024))

    def forward(self, x):
        return x @ self.weight.tanh()

    @torch.jit.export
    def negated(self, x):
        return -(x @ self.weight.tanh())


def test_methods_share_what_is_computed_from_weights(tmp_path):
    types = ["--input=f32[B,1024]", "--method=negated", "--input=f32[B,1024]"]
    library = commands.compile_to(tmp_path / "model.so", script(Twice()), *types)
    assert 4 * MB < library.stat().st_size < 5 * MB
