"""The Python package: what crosses into a model and out of it, and its files."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import Tensor

import quench
from harness import assert_same, script


class Scaled(torch.nn.Module):
    def forward(self, x: Tensor, by: float = 2.0):
        x[0] = 0
        return x * by


@pytest.fixture(scope="module")
def model():
    return quench.compile(script(Scaled()), example_inputs=(torch.ones(1, 1),))


def test_numpy_in_gives_numpy_out_at_any_strides(model):
    x = np.arange(40, dtype=np.float32).reshape(2, 20)
    result = model(x[::-1, ::-1])
    assert isinstance(result, np.ndarray) and result[1].tolist() == list(range(38, -1, -2))
    assert not x[1].any()


def test_read_only_array_is_not_written(model):
    x = np.ones((2, 2), dtype=np.float32)
    x.flags.writeable = False
    assert model(x, np.float32(3)).tolist() == [[0, 0], [3, 3]] and x.all()


def test_parameter_that_requires_gradients(model):
    assert_same(model(torch.nn.Parameter(torch.ones(2, 1))), torch.tensor([[0.0], [2.0]]))


@pytest.mark.parametrize(
    ("arguments", "keywords", "complaint"),
    [
        ([torch.ones(2)], {}, r"argument 'x' of forward: expected f32\[\?,\?\], got f32\[2\]"),
        ([torch.ones(2, 2).double()], {}, r"got f64\[2,2\]"),
        ([torch.ones(2, 2), "2"], {}, "argument 'by' of forward: expected float, got str"),
        ([object()], {}, "argument 'x' of forward: a model cannot take this object"),
        (
            [np.ones((1, 1), np.uint32)],
            {},
            "argument 'x' of forward: dtype uint32 is not supported",
        ),
        (
            [torch.ones(2, 2).to_sparse()],
            {},
            "argument 'x' of forward: the tensor cannot be shared",
        ),
        ([torch.ones(2, 2), 2**70], {}, "argument 'by' of forward: the integer does not fit"),
        ([torch.ones(2, 2)], {"bye": 1}, "forward has no argument 'bye'"),
        ([torch.ones(2, 2)], {"x": 1}, "argument 'x' of forward is given twice"),
    ],
)
def test_call_that_does_not_fit(model, arguments, keywords, complaint):
    with pytest.raises(quench.RunError, match=complaint):
        model(*arguments, **keywords)


def test_saved_model_runs_without_torch(model, tmp_path):
    model.save(tmp_path / "model.so")
    code = (
        "import sys, numpy, quench;"
        "print(quench.load('model.so')(numpy.ones((2, 1), 'f')).tolist(), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed == "[[0.0], [2.0]] False\n"


def test_loading_a_replaced_file_gives_the_new_model(model, tmp_path):
    path = tmp_path / "model.so"
    model.save(path)
    old = quench.load(path)
    quench.compile(script(torch.nn.ReLU()), ["f32[A,B]"]).save(path)
    assert quench.load(path)(torch.ones(1, 1)).item() == 1 and old(torch.ones(1, 1)).item() == 0


def test_threads_may_share_a_model_or_have_instances(model):
    def work(each):
        return sum(float(each(torch.ones(300, 300), i).sum()) for i in range(20))

    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(work, [model, model, model.instance(), model.instance()]))
    assert sums == [299 * 300 * 190] * 4


def test_wrong_uses_of_compile_and_load(tmp_path):
    with pytest.raises(quench.CompileError, match="not a ReLU"):
        quench.compile(torch.nn.ReLU(), ["f32[N]"])
    with pytest.raises(quench.CompileError, match="must be a list of strings"):
        quench.compile(script(Scaled()), "f32[N]")
    with pytest.raises(quench.CompileError, match="unknown target 'tpu'"):
        quench.compile(script(Scaled()), ["f32[N]"], target="tpu")
    with pytest.raises(quench.RunError, match="absent.so cannot be read"):
        quench.load(tmp_path / "absent.so")
