"""Methods of submodules compile into one library, and share its state."""

import json
from typing import List

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import ROOT, compile_to, output_of
from harness import assert_same, reloaded, script


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x: Tensor):
        self.calls += 1
        return x * self.calls


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.counter = nn.Linear(3, 3), Counter()

    def forward(self, x: Tensor, past: List[Tensor]):
        y = self.counter(self.mix(x)) + past[0]
        return y, [y.mean(0)]

    @torch.jit.export
    def first_states(self, width: int = 3):
        return [torch.zeros(width)]


class Recognizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.heads = Encoder(), nn.ModuleList([Counter(), Counter()])


METHODS = {
    "encoder.forward": ["f32[T,3]", "List[f32[3]]"],
    "encoder.counter.forward": ["f32[T,3]"],
    "heads.0.forward": ["f32[T,3]"],
    "heads.1.forward": ["f32[T,3]"],
}


@pytest.mark.parametrize("target", ["cpu", "wasm"])
def test_a_stream_of_chunks(target):
    scripted = script(Recognizer())
    model, reference = quench.compile(scripted, methods=METHODS, target=target), reloaded(scripted)
    past = model.encoder.first_states()
    for rows in (2, 1, 3):
        x = torch.randn(rows, 3)
        want = reference.encoder(x, past)
        assert_same(model.encoder(x, past), want)
        assert_same(model["encoder.counter.forward"](x), reference.encoder.counter(x))
        assert_same(model.heads[rows % 2](x), getattr(reference.heads, str(rows % 2))(x))
        past = [want[1][0].detach()]
    assert [head.calls for head in model.heads] == [
        head.calls for head in reference.heads.children()
    ]
    assert {"encoder", "heads"} <= set(dir(model)) and "first_states" in dir(model.encoder)
    with pytest.raises(quench.RunError, match=r"no method 'forward' .* encoder\.forward"):
        model(x)


@pytest.mark.parametrize(
    "name, complaint",
    [
        ("forward", "it has: encoder.first_states, encoder.forward, heads.0.forward"),
        ("encoder", "it has: encoder.first_states, encoder.forward$"),
        ("encoder.max.forward", "no submodule 'encoder.max', only: mix, counter"),
        ("encoder.mix.forward", r"methods={'encoder.mix.forward': \['f32\[SIZES\]'\]}"),
    ],
)
def test_a_wrong_request_is_told_what_there_is(name, complaint):
    with pytest.raises(quench.CompileError, match=complaint):
        quench.compile(script(Recognizer()), methods={name: []})


@pytest.mark.usefixtures("unsanitized")
def test_the_commands_c_and_javascript(tmp_path):
    scripted, options = script(Recognizer()), ["--method=heads.1.forward", "--input=f32[T]"]
    library = compile_to(tmp_path / "asr.a", scripted, *options)
    summary = json.loads(output_of("quench", "inspect", tmp_path / "asr.pt", "--json"))
    assert "encoder.forward" in [method["name"] for method in summary["methods"]]
    assert "calls match" in output_of("quench", "verify", tmp_path / "asr.pt", *options)

    (tmp_path / "main.cpp").write_text("""
#include "asr.h"
#include "quench/quench.hpp"
int main() {
  quench::Instance instance{quench::Model(asr_api())};
  float x[] = {7};
  quench::Tensor tensor(x, {1});
  QuenchValue first;
  if (asr_heads_1_forward(instance.raw(), &tensor, &first))
    return 1;
  asr_api()->release(instance.raw(), first);
  return instance.call("heads.1.forward", tensor).toTensor().at<float>(0) != 14;
}""")
    output_of("clang++", f"-I{ROOT / 'include'}", "main.cpp", library, "-o", "main", cwd=tmp_path)
    output_of(tmp_path / "main")

    loader = compile_to(tmp_path / "asr.wasm", scripted, *options).with_suffix(".mjs")
    program = f"""const model = await (await import("{loader}")).load();
console.log(model.heads[1]([7]).data[0], model.heads[1].forward([7]).data[0]);"""
    assert output_of("node", "--input-type=module", "-e", program) == "7 14\n"


@torch.jit.interface
class Head(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        pass


class Switch(nn.Module):
    active: Head
    spare: Head

    def __init__(self, spare):
        super().__init__()
        self.active, self.spare = Counter(), spare

    @torch.jit.export
    def swap(self):
        self.active, self.spare = self.spare, self.active


def test_a_path_leads_to_the_module_that_is_there_now():
    scripted, x = script(Switch(Counter())), torch.ones(1)
    methods = {"active.forward": ["f32[1]"], "swap": []}
    model, reference = quench.compile(scripted, methods=methods), reloaded(scripted)
    for _ in range(3):
        assert_same(model.active(x), reference._c.getattr("active").forward(x))
        model.swap()
        reference.swap()
