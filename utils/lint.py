"""Runs the linters and the type checker over the whole tree, or clang-tidy over the given files."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [
    "benchmarks",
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
STUB_HEADERS = ROOT / "test" / "lint"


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
        f"-I{STUB_HEADERS}",
        f"-isystem{toolkit}",
        f"-isystem{ROOT / 'build' / 'generated'}",
    )
    return paths if file.suffix == ".c" else (*paths, "-std=c++20")


def groups_of(files: list[Path]) -> list[tuple[tuple[str, ...], list[Path]]]:
    """Most of clang-tidy's time goes into MLIR's headers, so it reads a folder's files as one."""
    known, groups = built_with(), defaultdict(list)
    for file in files:
        flags = known.get(file) or flags_outside_the_build(file)
        groups[flags, file.parent if any("cmake_pch" in flag for flag in flags) else file].append(
            file
        )
    return sorted(
        ((flags, members) for (flags, _), members in groups.items()),
        key=lambda group: -len(group[1]),
    )


def is_tidy(flags: tuple[str, ...], files: list[Path]) -> bool:
    """Files whose names clash with the others' are read apart from them."""
    if len(files) == 1:
        return passes(["clang-tidy", str(files[0]), "--quiet", "--", *flags])
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=ROOT / "build") as joined:
        joined.write("".join(f'#include "{file}"\n' for file in files))
        joined.flush()
        command = ["clang++", "-fsyntax-only", "-ferror-limit=0", *flags, joined.name]
        trial = subprocess.run(command, capture_output=True, text=True)
        if trial.returncode == 0:
            return passes(["clang-tidy", joined.name, "--quiet", "--", *flags])
    named = re.findall(r"^(\S+?):\d+:\d+: error", trial.stderr, re.MULTILINE)
    apart = [file for file in files[1:] if str(file) in named] or files[len(files) // 2 :]
    return is_tidy(flags, [file for file in files if file not in apart]) & is_tidy(flags, apart)


def main() -> int:
    commands = [
        ["clang-format", "--dry-run", "--Werror", *map(str, sources(".c", ".cpp", ".h", ".hpp"))],
        ["ruff", "format", "--check"],
        ["ruff", "check"],
        ["mypy"],
    ]
    given = [Path(name).absolute() for name in sys.argv[1:]] or sources(".c", ".cpp")
    files = [file for file in given if file.suffix in (".c", ".cpp", ".h", ".hpp")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [pool.submit(passes, command) for command in commands]
        jobs += [pool.submit(is_tidy, *group) for group in groups_of(files)]
    return 0 if all(job.result() for job in jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
