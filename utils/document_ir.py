"""Writes the reference of the passes and of each dialect from the TableGen files.

usage: utils/dev run python utils/document_ir.py
"""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "docs" / "reference"
ORIGIN = "`utils/document_ir.py` writes this page from {}."

PASSES_HEAD = """# Passes

`quench-opt` runs each of these by its name, and [the architecture](../internals/architecture.md)
shows their order. The examples leave out most types.
"""

# mlir-tblgen also lists what only the C++ needs, and spells out what the examples show.
UNWANTED = (
    r"<!--.*?-->|\[TOC\]| \(::[\w:]+\)$|^(Traits|Interfaces|Effects): [^\n]*"
    r"|^#### (Attributes|Operands|Results|Parameters):\n.*?(?=^#|\Z)"
    r"|^Syntax:(\s*```.*?```|[^\n]*)"
)


def tablegen_files() -> list[Path]:
    folders = ("dialects", "conversions", "lib")
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.td"))


def links(files: list[Path]) -> str:
    names = [path.relative_to(ROOT) for path in files]
    return ", ".join(f"[`{name}`](../../{name})" for name in names)


def generated(files: list[Path], *flags: str) -> str:
    """What mlir-tblgen makes of these files together."""
    tool = shutil.which("mlir-tblgen")
    if tool is None:
        raise SystemExit("mlir-tblgen is not on the path; run this through utils/dev")
    text = subprocess.run(
        [tool, *flags, f"-I{ROOT}", f"-I{Path(tool).parents[1] / 'include'}"],
        input="".join(f'include "{path.relative_to(ROOT)}"\n' for path in files),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    text = re.sub(UNWANTED, "", text, flags=re.MULTILINE | re.DOTALL)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).strip() + "\n"


def passes_page() -> str:
    parts = [PASSES_HEAD + ORIGIN.format("the TableGen files that head its sections") + "\n"]
    for path in tablegen_files():
        if re.search(r"def \w+\s*: \w*Pass<", path.read_text()):
            parts += [f"## {links([path])}\n", generated([path], "-gen-pass-doc")]
    return "\n".join(parts)


def dialect_page(name: str, folder: Path) -> str:
    """A dialect is all TableGen files in its folder, but for its passes."""
    files = [path for path in sorted(folder.glob("*.td")) if path.stem != "Passes"]
    sources = "".join(path.read_text() for path in files)
    outermost = [path for path in files if f'include "{path.relative_to(ROOT)}"' not in sources]
    _, rest = generated(outermost, "-gen-dialect-doc", f"-dialect={name}").split("\n", 1)
    return f"# The {name} dialect\n\n{ORIGIN.format(links(files))}\n{rest}"


def pages() -> dict[Path, str]:
    all_pages = {REFERENCE / "passes.md": passes_page()}
    for path in tablegen_files():
        for name in re.findall(r': Dialect \{\s*let name = "(\w+)"', path.read_text()):
            all_pages[REFERENCE / f"{name}-dialect.md"] = dialect_page(name, path.parent)
    return all_pages


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
