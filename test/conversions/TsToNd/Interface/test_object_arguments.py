"""Enums, objects and default tensors as arguments and results."""

import copy
import enum
from typing import Dict, List, Optional, Tuple

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to, output_of
from harness import assert_same, check, raises, refusal, reloaded, script


class Pooling(enum.Enum):
    MEAN = 0
    PEAK = 1
    NEVER_MENTIONED = 5


class Crossed(enum.Enum):
    A = "B"
    B = "A"


@torch.jit.script
class Boxes:
    def __init__(self, corners: Tensor, labels: List[str], how: Pooling):
        self.corners = corners
        self.labels = labels
        self.how = how

    def grow(self):
        self.corners.mul_(2)
        self.labels.append(self.how.name)


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return (type(value).__name__, vars(value)) if isinstance(value, Boxes) else value


@pytest.mark.parametrize("target", ["cpu", "wasm"])
def test_enums_need_no_type(target):
    def program(x: Tensor, how: Pooling, rest: Dict[str, List[Crossed]], last: Optional[Crossed]):
        pooled = x.mean(1) if how == Pooling.MEAN else x.amax(1)
        values = [each.value for each in rest["all"]]
        return pooled * how.value, how, values, rest, last, Pooling.PEAK

    x, rest = torch.randn(2, 3), {"all": [Crossed.B, Crossed.A, Crossed.B]}
    calls = [(x, how, rest, last) for how, last in zip(Pooling, [None, *Crossed], strict=True)]
    model = check(program, ["f32[B,T]"], *calls, raises(x, 1, rest, None), target=target)
    assert model(x, "PEAK", rest, None)[1] is Pooling.PEAK
    with pytest.raises(quench.RunError, match=r"expected Pooling\(MEAN,PEAK,NEVER_MENTIONED\)"):
        model(x, Crossed.A, rest, None)


class Tracker(nn.Module):
    kept: List[Boxes]

    def __init__(self):
        super().__init__()
        self.kept, self.first = [], Boxes(torch.randn(2000, 4), ["saved"], Pooling.PEAK)

    def forward(self, found: Boxes, others: List[Optional[Boxes]]):
        found.grow()
        for other in others:
            if other is not None:
                self.kept.append(other)
        return found, self.kept, self.first


TYPES = ["{corners:f32[N,4]}", "List[Optional[Boxes{corners:f32[?,4]}]]"]


@pytest.mark.parametrize("target", ["cpu", "wasm", "cuda-emulated"])
def test_an_object_is_copied_but_its_tensors_are_shared(target, tmp_path):
    scripted = script(Tracker())
    model, reference = quench.compile(scripted, TYPES, target=target), reloaded(scripted)
    for rows in (2, 1):
        outcomes = []
        for each in (model, reference):
            found = Boxes(torch.ones(rows, 4), ["cat"], Pooling.MEAN)
            result = each(found, [None, Boxes(torch.ones(3, 4) * rows, [], Pooling.PEAK)])
            outcomes.append(plain([result, found]))
        assert_same(*outcomes)
        model.state.save(tmp_path / "state")
        model.state.load(tmp_path / "state")
    del result, outcomes
    for wrong in (Boxes(torch.ones(4), [], Pooling.MEAN), {"corners": torch.ones(1, 4)}, Crossed.A):
        with pytest.raises(quench.RunError, match="argument 'found' of forward: expected Boxes{"):
            model(wrong, [])


def test_types_from_examples_and_the_draft_of_one():
    found = Boxes(torch.ones(1, 4), ["cat"], Pooling.MEAN)
    model = quench.compile(script(Tracker()), example_inputs=(found, [None, found]))
    assert model(found, [])[0].labels == ["cat", "MEAN"]
    used = model.state.memory_in_use()
    model(found, [None])
    assert model.state.memory_in_use() == used
    assert "'{corners:f32[SIZES]}', 'List[Optional[{corners" in refusal(Tracker(), [])
    assert "write {corners:f32[SIZES]}" in refusal(Tracker(), ["{corner:f32[N]}"])


@pytest.mark.usefixtures("unsanitized")
def test_without_the_classes_in_python_javascript_and_the_commands(tmp_path):
    options = [f"--input={text}" for text in TYPES]
    library = compile_to(tmp_path / "m.so", script(Tracker()), *options)
    assert "calls match" in output_of("quench", "verify", tmp_path / "m.pt", *options)
    np.save(tmp_path / "x.npy", np.ones((1, 4), "f4"))
    literal = "{'corners': x.npy, 'labels': [], 'how': 'PEAK'}"
    printed = output_of("quench", "run", library, literal, "[]", cwd=tmp_path)
    assert '"labels": ["PEAK"]' in printed and '"name": "PEAK", "value": 1}' in printed

    program = f"""import numpy, pickle, quench
model = quench.load("{library}")
found = model(dict(corners=numpy.ones((1, 4), "f4"), labels=[], how="MEAN"), [])[0]
print(model(pickle.loads(pickle.dumps(found)), [])[0])"""
    printed = output_of("python", "-c", program)
    assert printed.startswith("Boxes(corners=array([[4., 4., 4., 4.]]")
    assert printed.endswith("labels=['MEAN', 'MEAN'], how=Pooling(name='MEAN', value=0))\n")

    loader = compile_to(tmp_path / "m.wasm", script(Tracker()), *options).with_suffix(".mjs")
    program = f"""const model = await (await import("{loader}")).load();
const [found] = model({{ corners: [[1, 2, 3, 4]], labels: [], how: "PEAK" }}, []);
const [{{ corners, labels, how }}] = model(found, [found]);
console.log(corners.data[3], labels.length, how.value);"""
    assert output_of("node", "--input-type=module", "-e", program) == "16 2 1\n"


class Defaults(nn.Module):
    def forward(
        self,
        x: Tensor,
        gain: Tensor = torch.ones(1),  # noqa: B008
        steps: Tuple[int, float] = (1, 2.5),
    ):
        gain.add_(steps[0])
        return x * gain * steps[1]


@pytest.mark.parametrize("gain", ["f32[N]", "f64[N,1]"])
def test_a_typed_argument_keeps_its_default(gain):
    x = torch.randn(3)
    given = x + 1 if gain == "f32[N]" else x.double()[:, None]
    check(Defaults(), ["f32[N]", gain, "Tuple[int,float]"], (x,), (x, given, (2, 0.5)), (x,))


def test_a_tensor_that_is_also_given_for_a_default_is_one_input():
    class Weighted(nn.Module):
        def forward(self, x: Tensor, weight: Tensor = torch.ones(2)):  # noqa: B008
            weight.requires_grad_()
            return torch.autograd.grad([(x * weight * weight).sum()], [weight])[0]

    scripted, x = script(Weighted()), torch.randn(2)
    model = quench.compile(scripted, ["f32[N]", "f32[N]"])
    for call in [(x,), (x, x + 1), (x, x)]:
        assert_same(model(*call), reloaded(scripted)(*copy.deepcopy(call)))
