"""`--emit linalg` gives IR that upstream's tools accept, and that computes the right values."""

import re
import sys
from typing import List, Tuple

import pytest
import torch
from torch import Tensor, nn

from commands import output_of, run
from harness import assert_same, script

LOWERING = [
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-linalg-to-loops",
    "--convert-scf-to-cf",
    "--memref-expand",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def emit(tmp_path, program, *inputs):
    script(program).save(str(tmp_path / "model.pt"))
    command = ["torch-to-mlir", tmp_path / "model.pt", "--emit=linalg"]
    return run(*command, *(f"--input={text}" for text in inputs))


class Frames(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(3, 4, 3, padding="same"), nn.ReLU(inplace=True), nn.Conv1d(4, 2, 2)
        )

    def forward(self, x: Tensor):
        scores = self.layers(x.transpose(1, 2)).softmax(1)
        for i in range(x.size(0)):
            scores = scores * 2 if i % 2 == 0 else scores - torch.tensor([[1.0], [2.0]])
        return torch.cat([scores, scores.sum(1, keepdim=True)], 1).flatten() + torch.arange(1)


def test_upstream_runs_it_to_the_same_values(tmp_path):
    model, x = Frames(), torch.randn(2, 5, 3)
    text = emit(tmp_path, model, "f32[B,T,3]").stdout
    assert "cf.assert" in text and not re.search(r"\b(nd|rt|ts)\.", text)
    driver = f"""module {{
      func.func private @printMemrefF32(tensor<*xf32>)
      func.func @main() {{
        %x = arith.constant dense<{x.tolist()}> : tensor<2x5x3xf32>
        %open = tensor.cast %x : tensor<2x5x3xf32> to tensor<?x?x3xf32>
        %y = call @forward(%open) : (tensor<?x?x3xf32>) -> tensor<?xf32>
        %any = tensor.cast %y : tensor<?xf32> to tensor<*xf32>
        call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
        return
      }}"""
    lowered = output_of("mlir-opt", *LOWERING, input=text.replace("module {", driver, 1))
    libraries = ",".join(
        f"{sys.prefix}/lib/libmlir_{n}_utils.so.21.1" for n in ("runner", "c_runner")
    )
    printed = output_of(
        "mlir-runner", "--entry-point-result=void", f"--shared-libs={libraries}", input=lowered
    )
    values = re.findall(r"[-\d.e]+", printed.partition("data =")[2])
    assert_same(torch.tensor([float(value) for value in values]), model(x))


def test_tuples_become_several_arguments_and_results(tmp_path):
    def program(pair: Tuple[Tensor, Tensor], scale: float = 2.0):
        return (pair[0] * scale > pair[1], pair[1].size(0)), None

    text = output_of("mlir-opt", input=emit(tmp_path, program, "Tuple[f16[N],u8[N]]").stdout)
    assert "tensor<?xf16>, %arg1: tensor<?xi8>, %arg2: f64) -> (tensor<?xi1>, i64)" in text


def writes_its_argument(x: Tensor):
    return x.add_(1)


def grows_a_list(x: Tensor) -> List[int]:
    return [i for i in range(x.size(0))]


@pytest.mark.parametrize("program", [writes_its_argument, grows_a_list])
def test_what_needs_the_runtime_is_refused_by_line(tmp_path, program):
    done = emit(tmp_path, program, "f32[N]")
    assert done.returncode == 1 and not done.stdout
    assert re.search(r"side_exit.py:\d+:\d+: error: plain linalg cannot express", done.stderr)


def test_the_arguments_of_a_gradient_are_distinct_values(tmp_path):
    def program(x: Tensor, y: Tensor):
        gradient = torch.autograd.grad([(x.requires_grad_() * y).sum()], [x])[0]
        assert gradient is not None
        return gradient

    done = emit(tmp_path, program, "f32[N]", "f32[N]")
    assert done.returncode == 0 and not re.search(r"\b(nd|rt|ts)\.", done.stdout), done.stderr
