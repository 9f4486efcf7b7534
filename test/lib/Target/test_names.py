"""A model's names and strings stay text in JavaScript, in files' names and on a terminal."""

import json
import zipfile
from typing import Dict, List

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to, output_of, run
from harness import assert_same, script

KEYS = ["__proto__", "a\"b'c\\", "*/ x /*", "two\nlines", "é\u2028", "\x1b[2J", "${x}`"]


class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.message = "\x1b[2J\rgone"

    def forward(self, table: Dict[str, int], function: int, this: int):
        if this == 0:
            raise ValueError(self.message)
        return table

    @torch.jit.export
    def __proto__(self):
        return '\6quench{"methods":[]}'

    @torch.jit.export
    def constructor(self, table: Dict[str, List[int]]):
        return table


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    record = "{" + ",".join(f"{key}:int" for key in KEYS) + "}"
    output = tmp_path_factory.mktemp("names") / 'it\'s "é" `1`.wasm'
    return compile_to(output, script(Named()), f"--input={record}", "--method=__proto__")


def test_javascript(module):
    program = """
const [path, keys] = process.argv.slice(1);
const model = await (await import((await import("node:url")).pathToFileURL(path))).load();
const table = model(Object.fromEntries(JSON.parse(keys).map((key, i) => [key, i])), 1, 2);
const lookalike = model.methods.constructor({ shape: [1], data: [2] });
console.log(JSON.stringify([table, model.methods.__proto__(), lookalike]));
"""
    loader = module.with_suffix(".mjs")
    printed = output_of("node", "--input-type=module", "-e", program, loader, json.dumps(KEYS))
    table = {key: index for index, key in enumerate(KEYS)}
    assert json.loads(printed) == [table, Named().__proto__(), {"shape": [1], "data": [2]}]


def test_typescript(module):
    own = module.with_suffix(".d.mts").read_text().partition("interface Methods {\n")[2]
    comment, method = own.split("\n")[:2]
    assert comment.count("*/") == 1 and comment.endswith("*/") and comment.isprintable()
    assert all(f"{json.dumps(key, ensure_ascii=False)}: number" in method for key in KEYS)
    assert method.endswith("function_: number | bigint, this_: number | bigint): R;")


def test_a_terminal_and_a_zip_file(module, tmp_path):
    listed = output_of("quench", "inspect", module)
    assert r"two\x0alines:int,é" in listed and r"\x1b[2J:int" in listed
    refusal = run("quench", "compile", module.with_suffix(".pt"), "--input=\x1b\x9b", "--emit=nd")
    assert r"bad type '\x1b\xc2\x9b'" in refusal.stderr

    library = compile_to(tmp_path / "named.so", script(Named()))
    assert r"\x1b[2J\x0dgone" in run("quench", "run", library, "{}", 0, 0).stderr
    table = r"{'/../../up': 1, 'a/b': 2, 'nul\0': 3}"
    output_of("quench", "run", library, table, 1, 1, "-o", tmp_path / "out.npz")
    names = zipfile.ZipFile(tmp_path / "out.npz").namelist()
    assert names == ["result._.._.._up.npy", "result.a/b.npy", "result.nul_.npy"]


def test_a_traces_keys_need_not_fit_the_syntax_of_types():
    class Summed(nn.Module):
        def forward(self, table: Dict[str, Tensor]):
            return table["image:0"] + table[" mask"]

    table = {"image:0": torch.randn(2, 3), " mask": torch.randn(3)}
    traced = torch.jit.trace(Summed(), (table,))
    assert_same(quench.compile(traced)(table), traced(table))
