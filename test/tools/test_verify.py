"""`quench verify`, and what the compiler does when it is given no types."""

from typing import Dict, List, Optional

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import output_of, run
from harness import assert_same, script


class Program(nn.Module):
    def forward(
        self, x: Tensor, count: int, extras: Dict[str, Tensor], bias: Optional[Tensor] = None
    ):
        assert x.size(1) > 1, "too short"
        sizes: List[int] = [x.size(0) + i for i in range(count * 5)]
        return {"soft": torch.nn.functional.softplus(x), "more": extras["a"] + 1}, sizes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    script(Program()).save(folder / "my model.pt")
    np.save(folder / "x.npy", np.random.randn(2, 3).astype(np.float32))
    return folder


def test_made_up_arguments_at_several_sizes(folder):
    report = output_of(
        "quench",
        "verify",
        "my model.pt",
        "--input=f32[B,T]",
        "--input=int",
        "--input={a:i64[B]}",
        cwd=folder,
    )
    assert "forward(f32[1,1], 1, " in report and "both raise" in report and "too short" in report
    assert "forward(f32[2,64], 2, " in report and "result[0][soft]" in report
    assert report.endswith("4 calls match LibTorch\n")


def test_the_users_arguments_give_their_types_and_a_difference_fails(folder):
    command = ["quench", "verify", "my model.pt", "x.npy", "3", "{'a': x.npy}"]
    assert output_of(*command, cwd=folder).endswith("1 call matches LibTorch\n")
    (folder / "wrong.py").write_text(
        "def aten__softplus(x: Tensor, beta: number, threshold: number) -> Tensor:\n"
        "    return x.relu()\n"
    )
    done = run(*command, "--ops=wrong.py", cwd=folder)
    differing = [line.split()[0] for line in done.stdout.splitlines() if "DIFFERS" in line]
    assert (done.returncode, differing) == (1, ["result[0][soft]"]), done.stderr
    assert run(*command, "--ops=wrong.py", "--tolerance=100", cwd=folder).returncode == 0


def test_only_errors_prove_nothing(folder):
    np.save(folder / "narrow.npy", np.ones((2, 1), np.float32))
    done = run(
        "quench",
        "verify",
        "my model.pt",
        "--input=f32[B,T]",
        "--input=int",
        "--input={a:f32[B,T]}",
        "narrow.npy",
        "3",
        "{'a': narrow.npy}",
        cwd=folder,
    )
    assert done.returncode == 1 and "nothing was compared" in done.stderr


def test_missing_types_give_a_command_to_complete(folder):
    done = run(
        "quench", "compile", "my model.pt", "--input", "f32[B,T]", "-o", "model.so", cwd=folder
    )
    assert "the signature is forward(x: Tensor, count: int" in done.stderr
    assert done.stderr.splitlines()[-1] == (
        "  quench compile 'my model.pt' -o model.so --input 'f32[B,T]'"
        " --input 'int' --input 'Dict[str,f32[SIZES]]' --input 'Optional[f32[SIZES]]'"
    )
    with pytest.raises(quench.CompileError, match=r"inputs=\['f32\[SIZES\]', 'int', 'Dict"):
        quench.compile(folder / "my model.pt")


def test_the_command_to_complete_has_the_optional_arguments(tmp_path):
    class Masked(nn.Module):
        def forward(self, x, scale: int = 1, mask: Tensor | None = None, last: bool = False):
            return x if mask is None else x * mask

    script(Masked()).save(tmp_path / "model.pt")
    message = run("quench", "compile", "model.pt", "-o", "model.so", cwd=tmp_path).stderr
    assert "`quench inspect` proposes" in message
    assert message.endswith("--input 'f32[SIZES]' --input 'int' --input 'Optional[f32[SIZES]]'\n")


def test_a_traces_own_examples_give_the_types(tmp_path):
    class Traced(nn.Module):
        def forward(self, x, pair, named):
            return x.view(-1, 7) * pair[0] + pair[1][0] + named["k"]

    def arguments(count):
        return (
            torch.randn(count),
            (torch.tensor(2), [torch.ones(7).double()]),
            {"k": torch.ones(1, 7)},
        )

    traced = torch.jit.trace(Traced(), arguments(14))
    traced.save(tmp_path / "model.pt")
    model, call = quench.compile(tmp_path / "model.pt"), arguments(21)
    assert "forward(x: f32[?], pair: Tuple[i64[],List[f64[?]]], named: {k:f32[?,?]})" in repr(model)
    assert_same(model(*call), traced(*call))
    assert output_of("quench", "verify", tmp_path / "model.pt").startswith("forward(f32[14], ")


def test_a_number_beyond_the_range_of_f32(tmp_path):
    def program(count: int):
        return count * 1e300

    script(program).save(str(tmp_path / "model.pt"))
    assert "1 call matches" in output_of("quench", "verify", tmp_path / "model.pt", 3)


def test_results_that_are_no_tensors(tmp_path):
    def program(x: Tensor):
        return complex(float(x[0]), 2.0), x.device, "text", {1: [x]}

    script(program).save(str(tmp_path / "model.pt"))
    assert "1 call matches" in output_of(
        "quench", "verify", tmp_path / "model.pt", "--input=f32[3]"
    )


def masked(x: Tensor):
    return x.tanh().masked_fill(x > -1.5, -1e9)


def wide_ranging(x: Tensor):
    return torch.where(x > -1, (x + 30).exp(), x.tanh())


def tiny(x: Tensor):
    return x.tanh() * 1e-12


@pytest.mark.parametrize("program", [masked, wide_ranging, tiny])
def test_each_element_is_judged_by_its_own_magnitude(tmp_path, program):
    script(program).save(str(tmp_path / "model.pt"))
    (tmp_path / "wrong.py").write_text("def tanh(x: Tensor) -> Tensor:\n    return x / 2\n")
    command = ["quench", "verify", "model.pt", "--input=f32[500]"]
    assert "1 call matches" in output_of(*command, cwd=tmp_path)
    done = run(*command, "--ops=wrong.py", cwd=tmp_path)
    assert done.returncode == 1 and "DIFFERS" in done.stdout


def test_elements_that_are_only_rounding_noise_may_differ(tmp_path):
    def program(tones: Tensor):
        return torch.fft.rfft(tones).abs(), (tones - tones.mean(1, True)).mean(1)

    script(program).save(str(tmp_path / "model.pt"))
    tones = np.sin(np.arange(256) * np.arange(1, 40)[:, None] * np.pi / 128)
    np.save(tmp_path / "tones.npy", tones.astype(np.float32))
    assert "1 call matches" in output_of("quench", "verify", "model.pt", "tones.npy", cwd=tmp_path)


def test_the_reference_is_the_default_executor(tmp_path):
    pixels = torch.ones(3, dtype=torch.uint8)
    torch.jit.trace(lambda x: x / 255.0, pixels).save(str(tmp_path / "model.pt"))
    assert " f32[3] " in output_of("quench", "verify", tmp_path / "model.pt", "--input=u8[3]")


def test_parameters_require_gradients_in_a_method_that_takes_them(tmp_path):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(torch.randn(3))

        def forward(self, x: Tensor):
            return torch.autograd.grad([(x * self.scale).sin().sum()], [self.scale])

        @torch.jit.export
        def step(self, x: Tensor):
            return self.scale.add_(x), self.scale.requires_grad

    script(Model()).save(tmp_path / "model.pt")
    for method in ("forward", "step"):
        output_of("quench", "verify", tmp_path / "model.pt", "--method", method, "--input=f32[3]")


def test_what_quantising_costs(tmp_path):
    script(nn.Linear(64, 64)).save(tmp_path / "model.pt")
    command = ["quench", "verify", tmp_path / "model.pt", "--input=f32[B,64]"]
    for width, low, high in [("int8", 1e-3, 1e-2), ("int4", 1e-2, 0.15)]:
        report = output_of(*command, f"--quantize={width}")
        assert "the rounding costs an RMS error of at most" in report
        assert low < float(report.split()[-1]) < high
    done = run(*command, "--quantize=int4", "--tolerance=0.01")
    assert done.returncode == 1 and "DIFFERS" in done.stdout
