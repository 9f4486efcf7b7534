"""What `quench verify` says of a difference: that it is random, or at which line it starts."""

import inspect
import os

import pytest
import torch
import torchvision
from torch import Tensor, nn

from commands import run
from harness import script

WRONG_TANH = "def tanh(x: Tensor) -> Tensor:\n    return x.clamp(-1, 1)\n"


def verify(folder, scripted, *options, ops=None, **settings):
    scripted.save(str(folder / "model.pt"))
    if ops:
        (folder / "ops.py").write_text(ops)
        options += ("--ops=ops.py",)
    return run("quench", "verify", "model.pt", *options, cwd=folder, **settings)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(i for i, line in enumerate(lines) if text in line)}"


class Block(nn.Module):
    def __init__(self, squashes: bool):
        super().__init__()
        self.linear, self.squashes = nn.Linear(4, 4), squashes

    def forward(self, x: Tensor):
        y = self.linear(x) + torch.empty_like(x).fill_(1)
        if self.squashes:
            y = y.tanh()
        return y.relu_()


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(False), Block(True), Block(True))

    def forward(self, x: Tensor):
        return self.blocks(x).sum(1)


@pytest.mark.parametrize("form", ["script", "trace", "submodule"])
def test_the_first_line_that_differs_through_submodules(tmp_path, form):
    model = Network().eval()
    scripted = torch.jit.trace(model, torch.ones(3, 4)) if form == "trace" else script(model)
    options = {
        "script": ["--input=f32[3,4]"],
        "trace": [],
        "submodule": ["--method=blocks.forward", "--input=f32[3,4]"],
    }
    done = verify(tmp_path, scripted, *options[form], ops=WRONG_TANH)
    verdict, innermost, *callers = done.stdout.split("the two first part in ")[1].splitlines()
    assert done.returncode == 1 and line_of(Block.forward, "tanh") in innermost
    path = "1" if form == "submodule" else "blocks.1"
    assert verdict.startswith(f"aten::tanh of {path}: f32[3, 4], error")
    assert form == "submodule" or any(line_of(Network.forward, "sum") in c for c in callers)


def test_the_iteration_of_a_loop_and_not_the_branch_that_follows(tmp_path):
    def program(x: Tensor):
        for step in range(x.size(0)):
            if bool(x.max() > 100):
                x = -x
            x = x.sin() + torch.full_like(x, step).sqrt()
        return x

    wrong = "def sqrt(x: Tensor) -> Tensor:\n    return torch.where(x == 3, 500, x.sqrt())\n"
    done = verify(tmp_path, script(program), "--input=f32[6]", ops=wrong)
    assert "part in aten::sqrt, in iteration 4 of 6: f32[6]" in done.stdout
    assert line_of(program, "sqrt") in done.stdout


def test_a_harmless_tie_does_not_hide_the_line(tmp_path):
    def program(x: Tensor):
        steps = x.round()
        return steps[steps.argsort()].tanh()

    other_order = (
        "def argsort(x: Tensor, dim: int, descending: bool) -> Tensor:\n"
        "    return x.numel() - 1 - x.flip(0).argsort()\n"
    )
    done = verify(tmp_path, script(program), "--input=f32[12]", ops=other_order + WRONG_TANH)
    assert "first part in aten::argsort" in done.stdout
    assert "part again in aten::tanh" in done.stdout


def test_an_early_iteration_of_a_line_that_a_later_variant_keeps(tmp_path):
    def program(x: Tensor):
        for _ in range(x.size(0)):
            x = x.sin()
            batch_of_its_own = (x > 0)[:1].expand([1 << 25])
            x = (x * 2).tanh() + batch_of_its_own[0]
        return x

    done = verify(tmp_path, script(program), "--input=f32[2]", ops=WRONG_TANH)
    assert "first part in aten::tanh, in iteration 1 of 2" in done.stdout


def test_the_line_at_which_only_libtorch_raises(tmp_path):
    def program(x: Tensor):
        y = x.exp()
        return y + torch.bitwise_not(y)

    lenient = "def bitwise_not(x: Tensor) -> Tensor:\n    return x\n"
    done = verify(tmp_path, script(program), "--input=f32[6]", ops=lenient)
    assert "only LibTorch raises" in done.stdout and line_of(program, "bitwise") in done.stdout
    assert done.returncode == 1 and "agree up to the line that raises" in done.stdout


def test_sizes_that_rounding_decides_prove_nothing(tmp_path):
    def program(x: Tensor):
        return x[x.exp().log() > x]

    nudged = "def log(x: Tensor) -> Tensor:\n    return x.log() + 1e-6\n"
    done = verify(tmp_path, script(program), "--input=f32[2000]", ops=nudged)
    assert "rounding decides" in done.stdout and "DIFFERS" not in done.stdout
    assert done.returncode == 1 and "nothing was compared" in done.stderr


def noisy(x: Tensor):
    return x.tanh() + torch.randn_like(x), x.sigmoid(), x[torch.rand_like(x) > 0.5]


def test_a_random_model_is_called_random(tmp_path):
    done = verify(tmp_path, script(noisy), "--input=f32[50]")
    assert done.returncode == 0 and "the model is random" in done.stdout, done.stdout + done.stderr
    assert ["random" in line for line in done.stdout.splitlines()[1:4]] == [True, False, True]


@pytest.mark.parametrize(("operator", "result"), [("tanh", 0), ("sigmoid", 1)])
def test_randomness_hides_no_difference(tmp_path, operator, result):
    wrong = WRONG_TANH.replace("tanh", operator)
    done = verify(tmp_path, script(noisy), "--input=f32[50]", ops=wrong)
    differing = [line.split()[0] for line in done.stdout.splitlines() if "DIFFERS" in line]
    assert (done.returncode, differing) == (1, [f"result[{result}]"])
    assert f"first part in aten::{operator}" in done.stdout


def test_a_model_that_is_random_only_on_quench_differs(tmp_path):
    def program(x: Tensor):
        return x.tanh()

    wrong = "def tanh(x: Tensor) -> Tensor:\n    return x.tanh() + torch.rand_like(x)\n"
    done = verify(tmp_path, script(program), "--input=f32[5]", ops=wrong)
    assert done.returncode == 1 and "random" not in done.stdout


def detect(features: Tensor, corners: Tensor):
    boxes = torch.cat([corners.abs(), corners.abs() + 3], 1)
    kept = boxes[torchvision.ops.nms(boxes, corners[:, 0], 0.5)]
    return torchvision.ops.roi_pool(features, [kept], 2)


DETECTION_TYPES = "--input=f32[1,2,8,8]", "--input=f32[20,2]"


def test_torchvisions_own_kernels_are_the_reference(tmp_path):
    done = verify(tmp_path, script(detect), *DETECTION_TYPES)
    assert done.stdout.endswith("1 call matches LibTorch\n"), done.stdout + done.stderr
    wrong = (
        "def torchvision__nms(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:\n"
        "    return scores.argsort(descending=True)\n"
    )
    done = verify(tmp_path, script(detect), *DETECTION_TYPES, ops=wrong)
    assert done.returncode == 1 and "first part in torchvision::nms" in done.stdout


def test_torchvision_is_missing(tmp_path):
    environment = os.environ | {"QUENCH_TORCHVISION": "nowhere.so"}
    done = verify(tmp_path, script(detect), *DETECTION_TYPES, env=environment)
    assert done.returncode == 1 and "torchvision's library, which cannot be loaded" in done.stderr


def test_a_region_outside_the_batch_is_kept_from_torchvision(tmp_path):
    def program(features: Tensor, regions: Tensor):
        return torch.ops.torchvision.roi_align(features, regions.abs() + 1e6, 1.0, 2, 2, 2, False)

    done = verify(tmp_path, script(program), "--input=f32[1,2,8,8]", "--input=f32[3,5]")
    assert done.returncode == 1 and "batch index is out of range" in done.stdout
