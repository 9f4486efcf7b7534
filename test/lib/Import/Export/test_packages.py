"""The layouts of .pt2 archives, and how damage and later versions are refused."""

import functools
import io
import json
import zipfile

import pytest
import torch
from torch import nn
from torch.export import export

import quench
from commands import output_of, run
from exported_programs import module_of, saved
from harness import assert_same

X = torch.tensor([[1.0, -2.0, 3.0]])
MODEL = "models/model.json"


@functools.cache
def original():
    def forward(self, x):
        self.calls.add_(1)
        y = torch.cond(x.sum() > 0, lambda x: x + 1, lambda x: x - 1, (self.layer(x),))
        return y.clamp(min=-torch.inf).double() * self.scale + self.calls + torch.arange(2)

    module = module_of(forward, layer=nn.Linear(3, 2), scale=torch.tensor([2.0, 3.0]))
    module.calls = nn.Buffer(torch.zeros(()))
    program = export(module, (X,))
    archive = zipfile.ZipFile(io.BytesIO(saved(program)))
    records = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    return records, program


def zipped(path, records, folder="m/"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in records.items():
            archive.writestr(folder + name, contents)
    return path


def pickled(table):
    torch.save(dict(table), file := io.BytesIO())
    return file.getvalue()


def of_2_6(records, program):
    """It has no kinds of arguments, bare infinities, and one list for the results of a `cond`."""
    model = json.loads(records[MODEL].replace(b'"-Infinity"', b"-Infinity"))
    model |= {"schema_version": {"major": 8, "minor": 2}, "guards_code": None}
    for node in model["graph_module"]["graph"]["nodes"]:
        node["inputs"] = [{"name": each["name"], "arg": each["arg"]} for each in node["inputs"]]
        if node["target"].endswith(".cond"):
            node["outputs"] = [{"as_tensors": [each["as_tensor"] for each in node["outputs"]]}]
    return {
        "serialized_exported_program.json": json.dumps(model),
        "serialized_state_dict.pt": pickled(program.state_dict),
        "serialized_constants.pt": pickled(program.constants),
    }


def of_2_8(records, program):
    kept = {name: contents for name, contents in records.items() if not name.startswith("data/")}
    return kept | {
        "data/weights/model.pt": pickled(program.state_dict),
        "data/constants/model.pt": pickled(program.constants),
    }


def zipped_again(records, _):
    return {f"outer/m/{n}": text for n, text in records.items()} | {"__MACOSX/._archive_format": ""}


def of_a_gpu(records, _):
    return {
        n: text.replace(b'"cpu", "index": null', b'"cuda", "index": 0')
        for n, text in records.items()
    }


@pytest.mark.parametrize("layout", [of_2_6, of_2_8, of_a_gpu, zipped_again])
def test_other_layouts(layout, tmp_path):
    records, program = original()
    model = quench.compile(zipped(tmp_path / "m.pt2", layout(records, program), folder=""))
    reference = torch.export.load(io.BytesIO(saved(program))).module()
    for x in (X, -X):
        assert_same(model(x), reference(x).detach())


def replacing(record, old, new):
    def edit(records):
        assert old.encode() in records[record]
        return records | {record: records[record].replace(old.encode(), new.encode(), 1)}

    return edit


in_model = functools.partial(replacing, MODEL)
in_table = functools.partial(replacing, "data/weights/model_weights_config.json")
DAMAGE = {
    "version 9.20 of torch.export's schema, from PyTorch 2": in_model('"major": 8', '"major": 9'),
    "version 8.120 of torch.export's schema": in_model('"minor": ', '"minor": 1'),
    "version 110 of ATen's operators": in_model('"aten": ', '"aten": 1'),
    "version 1 of the .pt2 format": replacing("archive_version", "0", "1"),
    "holds no exported program": lambda all: {n: x for n, x in all.items() if n != MODEL},
    "its models/model.json is no JSON": lambda all: all | {MODEL: all[MODEL][:-9]},
    "more than 256 deep": lambda all: all | {MODEL: b"[" * 10**6},
    "'graph_module' lacks 'signature'": in_model('"signature": {"input', '"other": {"input'),
    "nothing defines the value 'y'": in_model(
        '"input", "arg": {"as_tensor": {"name": "x', '"input", "arg": {"as_tensor": {"name": "y'
    ),
    "aten::linear takes Tensor for 'input', not string": in_model(
        '"input", "arg": {"as_tensor": {"name": "x"}}', '"input", "arg": {"as_string": "x"}'
    ),
    "with an argument 'inputs' that it does not have": in_model('"input", ', '"inputs", '),
    "no definition of operator aten::linear.later": in_model("linear.default", "linear.later"),
    "the higher-order operator later is not": in_model("order.cond", "order.later"),
    "the guard `import os` is not supported": in_model('_code": []', '_code": ["import os"]'),
    "'layer.weight' does not lie within": in_table('{"as_int": 2}', '{"as_int": 9}'),
    "the dtype float8 of 'layer.weight' is not": in_table('"dtype": 7', '"dtype": 29'),
    "the tensor subclass of 'layer.weight' is not": in_table('pickle": false', 'pickle": true'),
    "has no elements for 'layer.weight'": lambda all: all | {"data/weights/weight_0": b""},
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_refused_by_its_cause(cause, tmp_path):
    path = zipped(tmp_path / "m.pt2", DAMAGE[cause](original()[0]))
    done = run("quench", "compile", path, "-o", tmp_path / "m.so")
    assert done.returncode == 1 and cause in done.stderr, done.stderr
    assert not (tmp_path / "m.so").exists()


def test_inspect_and_verify(tmp_path):
    path = zipped(tmp_path / "m.pt2", original()[0])
    listing = output_of("quench", "inspect", path)
    for part in ("verdict: compiles", "exported program", "forward(x: f32[1,3])", "calls: Tensor"):
        assert part in listing
    report = output_of("quench", "verify", path)
    assert "call 3: forward(f32[1,3])" in report and "calls match PyTorch" in report
    (ops := tmp_path / "ops.py").write_text(
        "def linear(x: Tensor, w: Tensor, bias: Optional[Tensor]):\n    return x @ w.t()\n"
    )
    done = run("quench", "verify", path, "--ops", ops)
    assert done.returncode == 1 and "differ from PyTorch" in done.stderr
