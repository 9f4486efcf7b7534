"""Runs the linters and the type checker over the whole tree, or clang-tidy over the given files."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ["conversions", "dialects", "include", "lib", "python", "test", "tools"]


def sources(*suffixes: str) -> list[str]:
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(str(path.relative_to(ROOT)) for path in files if path.suffix in suffixes)


def passes(command: list[str]) -> bool:
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if run.returncode != 0:
        print(f"{' '.join(command[:2])} failed:\n{run.stdout}{run.stderr}", flush=True)
    return run.returncode == 0


def tidy(file: str) -> list[str]:
    if file.endswith(".c"):  # The tests build these themselves.
        return ["clang-tidy", file, "--quiet", "--", "-Iinclude"]
    return ["clang-tidy", file, "--quiet", "-p", "build"]


def main() -> int:
    commands = [
        ["clang-format", "--dry-run", "--Werror", *sources(".c", ".cpp", ".h")],
        ["ruff", "format", "--check"],
        ["ruff", "check"],
        ["mypy"],
        *map(tidy, sys.argv[1:] or sources(".c", ".cpp")),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, commands))) else 1


if __name__ == "__main__":
    sys.exit(main())
