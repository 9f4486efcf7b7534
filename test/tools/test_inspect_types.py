"""`quench inspect` proposes the types that a model's code implies."""

import json
import shlex
from typing import Dict, List, Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import output_of
from harness import script


def verdict_on(path, program, *options):
    script(program).save(str(path))
    return json.loads(output_of("quench", "inspect", path, "--json", *options))["verdict"]


@pytest.fixture
def proposed(tmp_path):
    def proposal(program, *options):
        verdict = verdict_on(tmp_path / "model.pt", program, *options)
        assert verdict["status"] == "compiles", verdict
        return verdict["proposals"][0]

    return proposal


def guesses_of(proposal):
    return {tensor["name"]: tensor["guesses"] for tensor in proposal["tensors"]}


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm = nn.Embedding(9, 3), nn.LSTM(3, 5, num_layers=2)

    def forward(self, tokens, state: Optional[Tuple[Tensor, Tensor]] = None):
        return self.lstm(self.embedding(tokens), state)


class Streaming(nn.Module):
    def forward(self, x, state: Optional[List[List[Tensor]]] = None):
        batch, _, _ = x.size()
        count = torch.ones(batch, dtype=torch.int32)
        if state is not None:
            x, count = torch.cat([state[0][0], x], 1), state[0][1] + 1
        return x.sum(1), [[x, count]]


def unpacks(x: Tensor):
    batch, frames, channels = x.size()
    return x.view(batch, frames * channels)


def indexes(table: Tensor, rows: Tensor):
    return table.t().index_select(1, rows)


def masks(x: Tensor, lengths: Tensor):
    return x * (torch.arange(x.size(1)) < lengths.unsqueeze(1))


def casts(kinds: Tensor):
    return nn.functional.one_hot(kinds.long(), 4)


def sums_any(parts: Dict[str, Tensor]):
    return [part.mm(part) for part in parts.values()]


def needs_its_option(x: Optional[Tensor]):
    assert x is not None
    return x.bmm(x)


@pytest.mark.parametrize(
    ("program", "inputs"),
    [
        (nn.Conv2d(3, 4, 3), ["f32[?,3,?,?]"]),
        (nn.Conv1d(1, 4, 3).double(), ["f64[?,1,?]"]),
        (nn.Sequential(nn.ReLU(), nn.Linear(7, 2)), ["f32[?,7]"]),
        (nn.Bilinear(3, 5, 2), ["f32[N,3]", "f32[N,5]"]),
        (Recurrent(), ["i64[?,N]", "Optional[Tuple[f32[2,N,5],f32[2,N,5]]]"]),
        (Streaming(), ["f32[?,?,?]", "Optional[List[List[Union[f32[?,?,?],i32[?]]]]]"]),
        (unpacks, ["f32[?,?,?]"]),
        (indexes, ["f32[?,?]", "i64[?]"]),
        (masks, ["f32[N,?]", "i64[N]"]),
        (casts, ["i64[?,?]"]),
        (sums_any, ["Dict[str,f32[?,?]]"]),
        (needs_its_option, ["f32[?,N,N]"]),
    ],
)
def test_the_code_implies_the_types(proposed, program, inputs):
    assert proposed(program)["inputs"] == inputs


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.mix = nn.Buffer(torch.zeros(6)), nn.Linear(4, 2)
        self.image = nn.Sequential(nn.Conv2d(3, 2, 5), nn.BatchNorm2d(2))

    def forward(self, image, shifted, mixed, unused):
        return self.image(image), shifted - self.mean, self.mix(mixed)


def test_guesses_are_told_from_what_is_sure(proposed):
    proposal = proposed(Normalised())
    assert guesses_of(proposal) == {
        "image": [],
        "shifted": ["dtype", "rank", "size(1)"],
        "mixed": ["rank"],
        "unused": ["dtype", "rank"],
    }
    assert "image.size(2) >= 5" in proposal["conditions"]


def test_a_traces_examples_are_no_guesses(proposed):
    traced = torch.jit.trace(nn.Linear(4, 2).eval(), torch.ones(2, 3, 4))
    proposal = proposed(traced)
    assert proposal["inputs"] == ["f32[?,?,4]"] and guesses_of(proposal) == {"input": []}


def test_conditions_that_no_type_can_say(proposed):
    def joins(a: Tensor, b: Tensor, cell: Tensor):
        return torch.cat([a, b], 1).mm(torch.ones(7, 3)).mm(cell.view(3, 3))

    assert proposed(joins)["conditions"] == ["b.size(1) = 7 - a.size(1)", "cell.numel() = 9"]


class Potential(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.field = nn.Linear(3, 1), "it's edges"

    def forward(self, given: Dict[str, Tensor]):
        data = given.copy()
        pos, edges = data["pos"].requires_grad_(), data[self.field]
        data["vectors"] = pos[edges[0]] - pos[edges[1]]
        if "cell" in data:
            data["vectors"] = data["vectors"] @ data["cell"]
        energy = self.mix(data["vectors"]).square().sum()
        return torch.autograd.grad([energy], [pos])[0]


def test_keys_are_listed_and_the_command_can_be_pasted(tmp_path):
    model = script(Potential())
    model.save(tmp_path / "my model.pt")
    text = output_of("quench", "inspect", "my model.pt", "-O0", cwd=tmp_path)
    assert text.startswith("verdict: compiles, with the types below\n")
    assert "  data" not in text and "  given: 'pos', 'it's edges'\n" in text
    assert "  given, if it has them: 'cell'\n" in text
    command = shlex.split(text.split("command:\n")[1].splitlines()[0])
    assert "-O0" in command
    output_of(*command, cwd=tmp_path)
    data = {"pos": torch.randn(5, 3), "it's edges": torch.randint(5, (2, 7))}
    torch.testing.assert_close(quench.load(tmp_path / "model.so")(dict(data)), model(data))


def test_methods_of_a_module_without_forward(tmp_path):
    holder = nn.Module()
    holder.encoder, holder.joiner = nn.Conv1d(5, 2, 1), nn.Linear(2, 3)
    command = verdict_on(tmp_path / "m.pt", holder)["command"]
    assert command.endswith(
        "--method encoder.forward --input 'f32[?,5,?]' --method joiner.forward --input 'f32[?,2]'"
    )
    only = verdict_on(tmp_path / "m.pt", holder, "--method=joiner.forward")["proposals"]
    assert [each["method"] for each in only] == ["joiner.forward"]


def test_a_refusal_that_only_a_wrong_guess_meets_is_none(proposed):
    def ragged(rows: Tensor, lengths: Tensor):
        return rows[: int(lengths.max())].index_select(0, lengths)

    assert proposed(ragged)["inputs"][1] == "i64[?]"
