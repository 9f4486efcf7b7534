"""What `quench.jit.load` gives is used as a loaded ScriptModule is."""

import copy
import enum
import io
import pickle
import sys
from typing import Dict, Final, List, Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import output_of
from harness import assert_same
from quench import _compiler


class Side(enum.Enum):
    LEFT = "l"
    RIGHT = "r"


class Encoder(nn.Module):
    window: Final[Tuple[int, float]] = (3, -0.5)
    limit: Optional[float]
    words: Dict[str, List[int]]

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 300), nn.BatchNorm1d(300), nn.Dropout(1.0))
        self.calls, self.gain, self.limit, self.side = 0, 1.5, None, Side.RIGHT
        self.words, self.label = {"é": [1, 2]}, "first"
        self.table = torch.arange(12).bfloat16().view(3, 4).t()[1:]
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x: Tensor):
        self.calls += 1
        self.total += x.sum(0)
        y, limit = self.layers(x) * self.gain + self.total[0], self.limit
        return y if limit is None else y.clamp(max=limit), self.calls, self.label


@pytest.fixture
def path(tmp_path):
    """It is saved in training mode, and has no method of its own."""
    holder = nn.Module()
    holder.encoder, holder.heads = Encoder(), nn.ModuleDict({"a": nn.Linear(4, 1)})
    holder.tied = holder.heads["a"].weight
    torch.jit.save(torch.jit.script(holder), tmp_path / "m.pt", {"tokens.txt": "a b"})
    return tmp_path / "m.pt"


@pytest.fixture
def both(path):
    with torch.no_grad():
        yield quench.jit.load(path).eval(), torch.jit.load(path).eval()


X = torch.arange(8.0).view(2, 4)


def assert_same_attributes(model, reference):
    for name in ["calls", "gain", "limit", "words", "label", "table", "total", "training"]:
        assert_same(getattr(model.encoder, name), getattr(reference.encoder, name), name)
    assert model.encoder.window == (3, -0.5) and model.encoder.side is Side.RIGHT
    assert_same(model.state_dict(), reference.state_dict())
    assert_same(dict(model.named_parameters()), dict(reference.named_parameters()))
    assert_same(list(model.encoder.buffers(False)), list(reference.encoder.buffers(False)))


def test_it_is_described_without_the_compiler(both, monkeypatch):
    model, reference = both
    monkeypatch.delattr(_compiler, "_run")
    assert_same_attributes(model, reference)
    names = [[(n, m.original_name) for n, m in each.named_modules()] for each in both]
    assert names[0] == names[1]
    layers = model.encoder.layers
    assert len(layers) == 3 and list(layers)[2] is layers[-1] is getattr(layers, "2")
    assert "a" in model.heads and model.heads["a"] is model.get_submodule("heads.a")
    assert not hasattr(model, "forward") and "gain" in dir(model.encoder)
    assert "(0): ScriptModule(original_name=Linear)" in repr(model)


def test_attributes_follow_the_state(both):
    model, reference = both
    assert_same(model.encoder(X), reference.encoder(X))
    assert_same_attributes(model, reference)
    for each in both:
        each.encoder.total.fill_(3)
    assert_same(model.encoder(X), reference.encoder(X))


def test_modes_change_the_answers(path):
    model, reference = quench.jit.load(path), torch.jit.load(path)
    assert model.training
    for change in (lambda m: m.eval(), lambda m: getattr(m.encoder.layers, "2").train()):
        change(model), change(reference)
        with torch.no_grad():
            assert_same(model.encoder(X), reference.encoder(X))
    assert [layer.training for layer in model.encoder.layers] == [False, False, True]


def test_a_mode_that_would_lose_the_state_is_refused():
    norm = torch.jit.script(nn.BatchNorm1d(4))
    model = quench.jit.load(io.BytesIO(norm.save_to_buffer()))
    model(X), norm(X)
    with pytest.raises(quench.RunError, match="would lose its state: attribute 'running_"):
        model.eval()(X)
    model.train()(X), norm(X)
    assert_same(model.running_var, norm.running_var)


def test_what_only_setstate_knows():
    class Hidden(nn.Module):
        def __init__(self):
            super().__init__()
            self.rates = {"a": (1, 2.0)}

        def forward(self, x: Tensor):
            return x + 1 if self.training else x

        @torch.jit.export
        def __getstate__(self):
            return (self.training,)

        @torch.jit.export
        def __setstate__(self, state: Tuple[bool]):
            self.training = state[0]
            self.rates = {"b": (3, 4.0)}

    model = quench.jit.load(io.BytesIO(torch.jit.script(Hidden()).save_to_buffer()))
    assert_same(model.rates, {"b": (3, 4.0)})
    with pytest.raises(quench.RunError, match=r"call \.eval\(\) before saving"):
        model.eval()(X)
    assert_same(model.train()(X), X + 1)


def test_numbers_and_strings_can_be_set(both):
    for values in [dict(calls=7, gain=2, label="zweite"), dict(limit=0.25, gain=1.5)]:
        for each in both:
            for name, value in values.items():
                setattr(each.encoder, name, value)
        assert_same(both[0].encoder(X), both[1].encoder(X))
        assert_same_attributes(*both)
    with pytest.raises(AttributeError, match="'encoder.calls' is part of the state"):
        both[0].encoder.calls = 0
    both[0].encoder.note = "mine"
    assert both[0].encoder.note == "mine"


def test_what_would_change_answers_is_never_ignored(both):
    model, reference = both
    assert model.to("cpu").to(torch.device("cpu"), torch.float32).to(X).cpu().float() is model
    for change in (model.half, model.double, model.bfloat16, lambda: model.to(torch.float64)):
        with pytest.raises(NotImplementedError, match="is float32, and Quench cannot make it"):
            change()
    with pytest.raises(NotImplementedError, match="target='cuda'"):
        model.cuda()
    for name, value in [("total", X[0]), ("gain", "2"), ("layers", nn.ReLU()), ("window", 1)]:
        with pytest.raises(AttributeError, match=f"'encoder.{name}' cannot be set"):
            setattr(model.encoder, name, value)
    with pytest.raises(AttributeError, match="load the weights with PyTorch"):
        model.load_state_dict({})
    with pytest.raises(RuntimeError, match="inference tensor"):
        model.encoder.layers[0].weight.zero_()
    with torch.inference_mode():
        model.encoder.layers[0].weight.zero_()
    with pytest.raises(quench.RunError, match="'encoder.layers.0.weight' was changed from Python"):
        model.encoder(X)
    assert_same(model.encoder(X), reference.encoder(X))


def test_the_file_may_change_after_loading(path):
    files, reference = {"tokens.txt": "", "absent": "kept"}, torch.jit.load(path)
    with open(path, "rb") as file:
        models = [quench.jit.load(path, "cpu", files), quench.jit.load(file, torch.device("cpu"))]
    assert files == {"tokens.txt": b"a b", "absent": "kept"}
    path.write_bytes(b"\0" * path.stat().st_size)
    path.unlink()
    for model in models:
        assert_same(model.heads.a(X), reference.heads.a(X).detach())


def test_copies_and_pickles_go_on_from_the_state(both):
    model, reference = both
    fresh = pickle.loads(pickle.dumps(model))
    first, second = reference.encoder(X), reference.encoder(X[:1])
    model.encoder(X)
    for twin in (copy.deepcopy(model), copy.copy(model), pickle.loads(pickle.dumps(model))):
        assert_same(twin.encoder(X[:1]), second)
    assert_same(fresh.encoder(X), first)
    assert model.encoder.calls == 1


def test_hooks_run_only_when_the_module_is_called():
    def doubled(module, inputs: Tuple[Tensor], output: Tensor) -> Tensor:
        return output * 2

    module = nn.ReLU()
    module.register_forward_hook(doubled)
    model = quench.jit.load(io.BytesIO(torch.jit.script(module).save_to_buffer()))
    assert_same([model(X), model.forward(X), model(X[0])], [X * 2, X, X[0] * 2])


def test_traced_and_frozen_modules():
    network = nn.Sequential(nn.Linear(4, 2), nn.Dropout(1.0)).eval()
    for saved in (torch.jit.trace(network, X), torch.jit.freeze(torch.jit.script(network))):
        model = quench.jit.load(io.BytesIO(saved.save_to_buffer())).train()  # It is too late.
        assert_same([model(X), model(X[0])], [network(X).detach(), network(X[0]).detach()])


def test_wrong_uses_of_load(path):
    with pytest.raises(TypeError, match="precison"):
        quench.jit.load(path, precison="fast")
    with pytest.raises(NotImplementedError, match="no device 'mps'"):
        quench.jit.load(path, map_location="mps")
    with pytest.raises(quench.CompileError, match="no method has been called"):
        quench.jit.compiled(quench.jit.load(path))
    with pytest.raises(quench.CompileError, match="--precision takes"):
        quench.jit.load(path, precision="rough").heads.a(X)
    torch.save({"x": X}, checkpoint := io.BytesIO())
    for contents in (b"", b"text", checkpoint.getvalue(), path.read_bytes()[:-100]):
        with pytest.raises(quench.RunError, match="is damaged, or is no archive"):
            quench.jit.load(io.BytesIO(contents))


def test_it_needs_no_torch(path, unsanitized):
    program = """
import sys, numpy, quench
head = quench.jit.load("m.pt").heads.a
expected = head.weight.T + head.bias
print(numpy.allclose(head(numpy.eye(4, dtype="f")), expected), "torch" in sys.modules)
"""
    assert output_of(sys.executable, "-c", program, cwd=path.parent) == "True False\n"
