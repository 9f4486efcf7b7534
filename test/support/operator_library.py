"""Builds changed copies of the operator library."""

import shutil
from pathlib import Path

from commands import ROOT, run

LIBRARY = ROOT / "lib/Operators"
BUILD = Path(shutil.which("quench")).parents[1]


def build_library(folder, files):
    """Builds a copy in which these files, by their paths in the library, have this text."""
    sources = shutil.copytree(LIBRARY, folder / "Operators")
    for name, text in files.items():
        (sources / name).parent.mkdir(exist_ok=True)
        (sources / name).write_text(text)
    (folder / "share/quench").mkdir(parents=True)
    library = folder / "share/quench/operators.mlirbc"
    return run(BUILD / "libexec/quench-build-operators", library, sources)


def compiler_with(folder, files):
    """A `quench` that reads such a copy."""
    done = build_library(folder, files)
    assert done.returncode == 0, done.stderr
    (folder / "bin").mkdir()
    (folder / "lib").symlink_to(BUILD / "lib")
    return shutil.copy(BUILD / "bin/quench", folder / "bin")


def edited(name, old, new):
    text = (LIBRARY / name).read_text()
    assert text.count(old) == 1
    return {name: text.replace(old, new)}
