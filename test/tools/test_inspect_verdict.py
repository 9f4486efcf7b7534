"""`quench inspect` says whether a model compiles, in the compiler's own words."""

import json
import textwrap

import pytest
import torch
from torch import Tensor, nn

from commands import output_of, run
from harness import script


class Program(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 2)

    def forward(self, x: Tensor):
        return self.mix(x)

    @torch.jit.export
    def saves(self, x: Tensor):
        torch.save(x, "x.pt")
        return self.mix(x)

    @torch.jit.export
    def impossible(self, x: Tensor):
        y = self.mix(x).mm(torch.ones(5, 5))
        torch.save(y, "y.pt")
        return y


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdict")
    script(Program()).save(folder / "model.pt")
    (folder / "ops.py").write_text("def aten__save(item: Any, filename: str) -> None:\n  pass\n")
    return folder


def verdict_of(folder, *options):
    done = run("quench", "inspect", "model.pt", "--json", *options, cwd=folder)
    return done.returncode, json.loads(done.stdout)["verdict"]


@pytest.mark.parametrize(
    "options",
    [
        ["--input=f32[B,4]"],
        ["--input=f33[B]"],
        ["--input=int"],
        ["--input=f32[B,3]", "--attribute=absent"],
        ["--input=f32[B,3]", "--method=saves", "--input=f32[B,3]"],
        ["--method=absent", "--input=f32[B,3]"],
    ],
)
def test_with_types_it_gives_the_compilers_errors(folder, options):
    compiled = run("quench", "compile", "model.pt", "-o", "model.so", *options, cwd=folder)
    status, verdict = verdict_of(folder, *options)
    assert (compiled.returncode, status, verdict["status"]) == (1, 1, "refused")
    assert "".join(each["text"] for each in verdict["obstacles"]) == compiled.stderr
    text = run("quench", "inspect", "model.pt", *options, cwd=folder).stdout
    assert text.startswith("verdict: does not compile\n" + textwrap.indent(compiled.stderr, "  "))


def test_types_that_compile_and_no_file_is_written(folder):
    before = set(folder.iterdir())
    status, verdict = verdict_of(folder, "--input=f32[B,3]", "--target=wasm")
    assert (status, verdict["status"], verdict["proposals"]) == (0, "compiles", [])
    command = "quench compile model.pt -o model.wasm --target=wasm --input 'f32[B,3]'"
    assert verdict["command"] == command and set(folder.iterdir()) == before


def test_an_obstacle_has_its_line_and_does_not_end_the_search(folder):
    status, verdict = verdict_of(folder, "--method=saves")
    (obstacle,) = verdict["obstacles"]
    assert (status, verdict["status"]) == (0, "refused")
    assert obstacle["message"] == "no definition of operator aten::save"
    assert obstacle["file"] == __file__ and 'torch.save(x, "x.pt")' in obstacle["text"]
    assert verdict["proposals"][0]["inputs"] == ["f32[?,3]"]
    assert verdict_of(folder, "--method=saves", "--ops=ops.py")[1]["status"] == "compiles"


def test_where_no_types_pass_it_shows_how_far_they_get(folder):
    verdict = verdict_of(folder, "--method=impossible")[1]
    texts = [each["text"] for each in verdict["obstacles"]]
    assert verdict["status"] == "unknown" and not verdict["proposals"][0]["found"]
    assert "cannot be multiplied" in texts[0]
    assert any('torch.save(y, "y.pt")' in text and "may not reach" in text for text in texts)


def test_brief_leaves_out_only_the_verdict(folder):
    full, brief = (
        json.loads(output_of("quench", "inspect", "model.pt", "--json", *more, cwd=folder))
        for more in ([], ["--brief"])
    )
    assert full.pop("verdict") and full == brief
    assert (
        run("quench", "inspect", "model.pt", "--brief", "--input=int", cwd=folder).returncode == 2
    )
