"""Static libraries, their headers and the C++ wrapper, in the program of embedding.cpp."""

from pathlib import Path
from typing import List

import pytest
import torch
from torch import nn

from commands import ROOT, compile_to, output_of
from harness import script


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.count = 0

    def forward(self, step: int, numbers: List[float], key: str):
        assert step >= 0, "the step is negative"
        self.count += step
        return self.count, {key: float(sum(numbers))}

    @torch.jit.export
    def api(self):
        return self.count


class Keeper(nn.Module):
    def __init__(self):
        super().__init__()
        self.rest = torch.zeros(1)

    def forward(self, x: torch.Tensor):
        self.rest = x[1:]

    @torch.jit.export
    def total(self):
        total = float(self.rest.sum())
        self.rest.zero_()
        return total


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    layer = nn.Linear(64, 64, bias=False)
    nn.init.ones_(layer.weight)
    compile_to(folder / "layer.a", script(layer), "--input=f32[B,64]")
    layers = nn.Sequential(layer, nn.Softmax(0), layer)  # These cannot share a kernel.
    compile_to(folder / "layers.a", script(layers), "--input=f32[B,64]")
    for name in ("counter.a", "counter.so"):
        compile_to(folder / name, script(Counter()))
    compile_to(folder / "keeper.so", script(Keeper()), "--input=f32[N]")
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-I.", f"-I{ROOT / 'include'}"]
    output_of(
        "clang++",
        *flags,
        Path(__file__).with_name("embedding.cpp"),
        "layer.a",
        "layers.a",
        "counter.a",
        cwd=folder,
    )
    return folder


@pytest.mark.parametrize(
    "part", ["wrapper", "cancelling", "own", "real time", "loading", "moving", "releasing"]
)
def test_embedding(folder, part):
    assert output_of("./a.out", part, "counter.so", "keeper.so", cwd=folder) == "done\n"


def test_a_static_library_has_one_global_symbol(folder):
    assert output_of("llvm-nm", "-gj", "--defined-only", folder / "layer.a").split() == [
        "layer.o:",
        "layer_api",
    ]


def test_names_stay_text_in_a_header(tmp_path):
    def program(table: dict[str, torch.Tensor], switch: bool):
        return switch

    compile_to(tmp_path / "2 odd-name.a", script(program), "--input={'a*/ #error':f32[N]}")
    header = tmp_path / "2 odd-name.h"
    output_of("clang", "-std=c99", "-pedantic-errors", "-fsyntax-only", header)
    assert (
        "q2_odd_name_forward(QuenchInstance *instance, QuenchValue table_, int switch_,"
        in header.read_text()
    )
