"""Finds the programs that come with the package, and runs them as a wheel's commands."""

import os
import shutil
import sys
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent


def find(name: str) -> Path | None:
    """In a wheel, in a build folder, under an installation's prefix, or on the path."""
    prefixes = [_PACKAGE, *_PACKAGE.parents[1:4:2]]
    for prefix in prefixes:
        if (prefix / "share" / "quench").is_dir() and (prefix / "bin" / name).is_file():
            return prefix / "bin" / name
    found = shutil.which(name)
    return Path(found).resolve() if found else None


def launch() -> None:
    program = _PACKAGE / "bin" / Path(sys.argv[0]).name
    os.execv(program, [str(program), *sys.argv[1:]])
