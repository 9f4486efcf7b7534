"""Compiles a program from its printed graph, where the archive would otherwise be used."""

import os
import re
import tempfile
import warnings
from pathlib import Path

import torch

import quench


def prefers_printed():
    return bool(os.environ.get("QUENCH_TEST_PRINTED"))


def compile_text(text, inputs=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        return quench.compile(Path(folder, "graph.txt"), inputs, **options)


def with_version(graph):
    return f"{graph}PyTorch version: {torch.__version__}\n"


def attributes_read(module, text):
    """The tensors and numbers that the graph reads from its modules, by their dotted names."""
    objects, found = {re.match(r"graph\((%\S+) :", text)[1]: ("", module._c)}, {}
    for value, name, owner in re.findall(
        r'(%\S+) : .* = prim::GetAttr\[name="(.*)"\]\((.*?)\)', text
    ):
        if owner in objects:
            prefix, holder = objects[owner]
            attribute = holder.getattr(name) if isinstance(holder, torch.ScriptModule) else None
            if isinstance(attribute, torch.ScriptModule):
                objects[value] = f"{prefix}{name}.", attribute
            elif isinstance(attribute, torch.Tensor | int | float):
                found[prefix + name] = attribute
            elif name == "_flat_weights":
                found |= {prefix + k: holder.getattr(k) for k in holder.getattr(f"{name}_names")}
    return found


def compile_printed(saved, inputs, **options):
    """Gives None if print has lost some of the program's data."""
    text = with_version(saved.inlined_graph)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = compile_text(text, inputs, weights=attributes_read(saved, text), **options)
        except quench.CompileError as error:
            if re.search(
                "the printed graph does not hold|missing: |no definition of method", str(error)
            ):
                return None
            raise
    return None if any("rounded" in str(each.message) for each in caught) else model
