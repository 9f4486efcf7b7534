"""WebAssembly from Python, and its loader from JavaScript."""

import pickle
from pathlib import Path
from typing import Dict, List, Optional, Tuple

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
import small_models
from commands import compile_to, output_of, run
from harness import check, raises, script


@pytest.mark.parametrize("make", small_models.ALL)
def test_small_models(make):
    model, inputs, calls = make()
    cpu = "relaxed-simd" if make in (small_models.vocoder, small_models.vision) else None
    check(model, inputs, *calls, target="wasm", cpu=cpu)


def test_values_text_and_writes_cross_as_they_do_natively(capfd):
    def program(x: Tensor, y: Tensor, table: Dict[int, Tuple[str, complex]], z: Optional[float]):
        x[0] += 1
        print(f"{z} {1 / 3 if z is None else z * 1e-7}")
        return y * 2, [float(text) for text, _ in table.values()], table, z, 2**62 + len(table)

    types = ["i16[N]", "i16[?,?]", "Dict[int,Tuple[str,complex]]"]
    table = {3: (" 1.5e3", 1j), -1: ("-inf", 2 + 0j), 0: ("0x1.8p1", 0j)}
    whole = torch.arange(6, dtype=torch.int16)
    calls = [
        (whole[1:], whole.view(2, 3).t(), table, 0.25),
        raises(whole, whole[None], {1: ("x", 0j)}, None),
    ]
    model = check(program, types, *calls, target="wasm")
    assert capfd.readouterr().out.splitlines()[:2] == ["0.25 2.4999999999999999e-08"] * 2
    backwards = np.arange(4, dtype=np.int16)[::-1]
    assert model(backwards, backwards[None], {}, z=None)[0].tolist() == [[8, 4, 2, 0]]
    assert backwards[0] == 4


class Store(nn.Module):
    seen: List[int]

    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.arange(40000.0))
        self.seen = []

    def forward(self, ids: Tensor, scale: int = 1):
        assert scale != 0, "the scale is zero"
        self.seen.append(len(ids))
        return {"found": self.table[ids], "scaled": ids * scale}, self.seen

    @torch.jit.export
    def then(self, count: int):
        return torch.ones(count, dtype=torch.uint8).cumsum(0, dtype=torch.uint8)[-1]

    @torch.jit.export
    def twice(self, ids: Tensor):
        ids.mul_(2)

    @torch.jit.export
    def first(self, x: Tensor, y: Tensor):
        print("meanwhile")
        x[0] += y[0]

    @torch.jit.export
    def spread(self, count: int):
        return self.table[1:2].expand(count).amax()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wasm")
    compile_to(
        folder / "narrow.wasm", script(Store()), "--input=i64[N]", "--target=wasm", "--int32"
    )
    types = ["--input=i64[N]", "--method=twice", "--input=i64[N]"]
    types += ["--method=first", "--input=f32[N]", "--input=f32[M]"]
    return compile_to(folder / "store.wasm", script(Store()), *types)


def test_the_loader_in_node(store):
    assert "# fail 0" in output_of(
        "node",
        "--expose-gc",
        "--test-reporter=tap",
        Path(__file__).with_name("loader_test.mjs"),
        store.parent,
    )
    assert (
        '"forward"<R extends Result = Result>(ids_: TensorLike<"i64">, scale_?: number | bigint)'
        in store.with_suffix(".d.mts").read_text()
    )
    assert "forward(ids: i64[N], scale: int = ...)" in output_of("quench", "inspect", store)


def test_python_saves_the_same_files_and_pickles_the_state(store, tmp_path):
    model = quench.load(store)
    model(torch.tensor([1, 2]))
    assert pickle.loads(pickle.dumps(model))(torch.tensor([3]))[1] == [2, 1]
    model.save(tmp_path / "store.wasm")
    for name in ("store.wasm", "store.mjs", "store.d.mts"):
        assert (tmp_path / name).read_bytes() == store.with_name(name).read_bytes()
    with pytest.raises(quench.RunError, match="does not fit in 32 bits"):
        quench.load(store.with_name("narrow.wasm"))(torch.tensor([2]), 2**30)
    (tmp_path / "cut.wasm").write_bytes(store.read_bytes()[:-1])
    with pytest.raises(quench.RunError, match="cut off"):
        quench.load(tmp_path / "cut.wasm")


def test_what_another_thread_writes_during_a_call_stays(store, monkeypatch):
    model, whole, other = quench.load(store), torch.ones(6), torch.ones(1)
    ask = model._instance._ask

    def ask_and_write(*given, **details):
        whole[1:] = other[0] = 7
        return ask(*given, **details)

    monkeypatch.setattr(model._instance, "_ask", ask_and_write)
    model.first(whole[::2], other)
    assert whole.tolist() == [2, 7, 7, 7, 7, 7] and other.item() == 7


def test_a_users_own_file_beside_the_output_is_not_overwritten(store, tmp_path):
    (tmp_path / "app.mjs").write_text("mine")
    done = run(
        "quench",
        "compile",
        store.with_suffix(".pt"),
        "-o",
        tmp_path / "app.wasm",
        "--input=i64[N]",
        "--target=wasm",
    )
    assert done.returncode == 1 and "Quench did not write" in done.stderr
    with pytest.raises(FileExistsError):
        quench.load(store).save(tmp_path / "app.wasm")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("app.mjs", "mine")]


def test_a_tensor_that_is_passed_twice_is_one_tensor():
    def program(x: Tensor, y: Tensor):
        return x is y

    x = torch.ones(2)
    check(program, None, (x, x), (x, x[:]), target="wasm")
