"""Prints docs/reference/operators.md from the operator library.

usage: utils/dev run python utils/list_operators.py > docs/reference/operators.md
"""

import ast
import re
from pathlib import Path

import torch

LIBRARY = Path(__file__).resolve().parents[1] / "lib" / "Operators"
NAMESPACES = {"onnx", "prepacked", "prims", "profiler", "quantized_decomposed", "torch_scatter"}
NAMESPACES |= {"torchaudio", "torchvision", "transformers"}
NAMESPACES |= {"ai_onnx_ml", "ai_onnx_preview", "ai_onnx_preview_training", "com_microsoft"}

HEAD = """# Operators

These {count} operators are built in, with their in-place and `out=` forms. A name without a
namespace is PyTorch's own. `quench inspect` tells which operators a model lacks, and
[a file of your own](../guide/own-operators.md) can add them.
[Differences from LibTorch](differences.md)
are listed apart. `utils/list_operators.py` writes this page.

| family | operators |
|---|---|"""


def operators_in(tree: ast.Module, known: set[str]) -> set[str]:
    names = set()
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            stem, _, suffix = function.name.rpartition("__")
            name = stem if stem and suffix else function.name
            if function.name.startswith("quantized__"):
                names.add("quantized::" + function.name.split("__")[1])
            elif function.name.partition("__")[0] in NAMESPACES:
                names.add(function.name.replace("__", "::", 1))
            elif name in known:
                names.add(name)
    return names


def page() -> str:
    schemas = torch._C._jit_get_all_schemas()
    known = {s.name.partition("::")[2] for s in schemas if s.name.startswith(("aten::", "prim::"))}
    rows, every = [], set()
    for path in sorted(LIBRARY.rglob("*.py")):
        names = operators_in(ast.parse(path.read_text()), known) if path.stem != "nd" else set()
        names = {name for name in names if not re.match("onnx::[a-z]", name)}  # The reader's own.
        if names:
            every |= names
            listed = " ".join(f"`{name}`" for name in sorted(names))
            family = f"{path.parent.name}: {path.stem.replace('_', ' ')}"
            link = f"../../lib/Operators/{path.relative_to(LIBRARY)}"
            rows.append(f"| [{family}]({link}) | {listed} |")
    return "\n".join([HEAD.format(count=len(every)), *rows])


if __name__ == "__main__":
    print(page())
