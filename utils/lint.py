"""Runs the linters and the type checker over the whole tree, or clang-tidy over the given files."""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [
    "conversions",
    "dialects",
    "examples",
    "include",
    "lib",
    "python",
    "test",
    "tools",
    "utils",
]
# Some programs include the headers that the compiler writes for their models.
STAND_INS = ROOT / "test" / "lint"


def sources(*suffixes: str) -> list[Path]:
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(
        path
        for path in files
        if path.suffix in suffixes and "build" not in path.relative_to(ROOT).parts
    )


def passes(command: list[str]) -> bool:
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if run.returncode != 0:
        print(f"{' '.join(command[:2])} failed:\n{run.stdout}{run.stderr}", flush=True)
    return run.returncode == 0


def built_with() -> dict[Path, tuple[str, ...]]:
    """The compiler's flags for each file, from the first target that builds it."""
    flags: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags.setdefault(Path(entry["file"]), tuple(words[1 : words.index("-o")]))
    return flags


def flags_outside_the_build(file: Path) -> tuple[str, ...]:
    toolkit = Path(sys.prefix, "targets", "x86_64-linux", "include")
    paths = (
        f"-I{ROOT}",
        f"-I{ROOT / 'include'}",
        f"-I{STAND_INS}",
        f"-isystem{toolkit}",
        f"-isystem{ROOT / 'build' / 'generated'}",
    )
    return paths if file.suffix == ".c" else (*paths, "-std=c++20")


def tidy(files: list[Path]) -> list[list[str]]:
    """Most of clang-tidy's time goes into MLIR's headers, so it reads a folder as one file."""
    known, groups = built_with(), defaultdict(list)
    for file in files:
        flags = known.get(file) or flags_outside_the_build(file)
        text = file.read_text()
        is_joined = any("cmake_pch" in flag for flag in flags) and "int main(" not in text
        # The two namespaces have names in common.
        groups[flags, file.parent if is_joined else file, "using namespace llvm;" in text].append(
            file
        )
    commands = []
    for number, ((flags, _, _), members) in enumerate(
        sorted(groups.items(), key=lambda group: -len(group[1]))
    ):
        joined = ROOT / "build" / f"tidy{number}.cpp"
        joined.write_text("".join(f'#include "{member}"\n' for member in members))
        commands.append(
            ["clang-tidy", str(joined if members[1:] else members[0]), "--quiet", "--", *flags]
        )
    return commands


def main() -> int:
    commands = [
        ["clang-format", "--dry-run", "--Werror", *map(str, sources(".c", ".cpp", ".h", ".hpp"))],
        ["ruff", "format", "--check"],
        ["ruff", "check"],
        ["mypy"],
        *tidy([Path(name).absolute() for name in sys.argv[1:]] or sources(".c", ".cpp")),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, commands))) else 1


if __name__ == "__main__":
    sys.exit(main())
