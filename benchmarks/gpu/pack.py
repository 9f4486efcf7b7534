"""Packs what a GPU machine needs to check and time Quench. Run it there with `python3 OUT.zip`.

The pack holds compiled programs, their inputs, LibTorch's answers, and the package `runner`.
CASES is FILE.py, FILE.py:NAME,NAME or, for a sample, FILE.py:COUNT. In place of CASES that are
timed, name a model or a suite of `python -m benchmarks`, such as workloads.
"""

import argparse
import functools
import io
import os
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from benchmarks.gpu import runner
from benchmarks.gpu.packed_cases import Store
from benchmarks.gpu.runner.benchmarks import BENCHMARKS
from benchmarks.gpu.runner.compression import compress, expand
from benchmarks.gpu.runner.contents import MANIFEST, Manifest, Program, Variant
from benchmarks.gpu.runner.main import is_chosen
from quench._files import replace_files

ENTRY = "import sys\nfrom runner.main import main\nsys.exit(main())\n"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    add("timed", nargs="*", help="products, memory, transducer (by default, these three) or CASES")
    add("--check", action="append", default=[], metavar="CASES", help="cases that are not timed")
    add("--only", action="append", default=[], metavar="PATTERN", help="for whole names")
    add("--variant", action="append", help="such as 'NAME=VALUE --tf32', or '' for the default")
    add("--no-peers", action="store_true", help="leave out the archives for LibTorch")
    add("--keep", type=Path, metavar="FOLDER", help="for archives and answers, between builds")
    add("--limit", type=float, default=49, metavar="MIB", help="the largest pack to accept")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="compilers at once")
    add("--emulated", action="store_true", help="small, to try the pack with no GPU")
    options = parser.parse_intermixed_args()
    if not options.timed and not options.check:
        options.timed = ["products", "memory", "transducer"]
    return options


def programs_for(options: argparse.Namespace, store: Store) -> Iterator[Program]:
    for request in options.timed:
        if request == "transducer":
            yield store.transducer(options.emulated)
        elif ".py" in request:
            yield from store.cases(request, "models")
        elif request not in ("products", "memory"):
            yield from store.benchmarks(request)
        for benchmark in (b for b in BENCHMARKS.values() if b.kind == request):
            archive = store.add(torch.jit.script(benchmark.program("cpu")).save_to_buffer())
            inputs = benchmark.input_types()
            yield Program(benchmark.name, request, inputs, benchmark.precision, archive=archive)
    for request in options.check:
        yield from store.cases(request, "checks")


def compiled(program: Program, store: Store, target: str, text: str) -> bytes | None:
    """The compressed library. A program that does not compile is a failure of the run."""
    variant = Variant.parse(text)
    options = [f"--target={target}", *(f"--input={each}" for each in program.inputs)]
    options += ["--tf32"] * (program.precision == "tf32") + variant.options
    with tempfile.TemporaryDirectory() as folder:
        archive, library = Path(folder, "model.pt"), Path(folder, "model.so")
        archive.write_bytes(expand((store.folder / str(program.archive)).read_bytes()))
        command = ["quench", "compile", str(archive), "-o", str(library), *options]
        environment = os.environ | variant.environment
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode == 0:
            return compress(library.read_bytes())
    print(f"{program.name} does not compile with '{text}': {done.stderr[:400]}", file=sys.stderr)
    return None


def commit() -> str:
    command = ["git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


def build(options: argparse.Namespace, store: Store) -> dict[str, bytes]:
    """The pack's members, by name."""
    manifest = Manifest(commit(), options.emulated, options.variant or [""], [])
    target = "cuda-emulated" if options.emulated else "cuda"
    members: dict[str, bytes] = {}
    jobs = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for program in programs_for(options, store):
            if is_chosen(program, options.only):
                manifest.programs.append(program)
                job = functools.partial(compiled, program, store, target)
                jobs.append([pool.submit(job, text) for text in manifest.variants])
    if not jobs:
        raise LookupError("no program was chosen")
    for number, program in enumerate(manifest.programs):
        libraries = [job.result() for job in jobs[number]]
        for library in libraries:  # Variants that make no difference share a member.
            name = f"{number}-{libraries.index(library)}.so"
            program.libraries.append(name if library else None)
            members |= {name: library} if library else {}
        if options.no_peers or program.kind != "models":
            program.archive = None
        for member in filter(None, (program.archive, program.calls)):
            members[member] = (store.folder / member).read_bytes()
    for source in Path(runner.__file__).parent.glob("*.py"):
        members[f"runner/{source.name}"] = source.read_bytes()
    return members | {"__main__.py": ENTRY.encode(), MANIFEST: manifest.text().encode()}


def main() -> None:
    options = parse_options()
    warnings.simplefilter("ignore")
    try:
        with tempfile.TemporaryDirectory() as folder:
            members = build(options, Store(options.keep or Path(folder)))
    except (LookupError, OSError) as error:
        sys.exit(f"error: {error}")
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as pack:
        for name, member in members.items():
            pack.writestr(name, member)
    size = contents.tell() / 2**20
    if size > options.limit:
        sys.exit(f"error: the pack would have {size:.1f} MiB; give it less, or raise --limit")
    replace_files({options.output: contents.getvalue()})
    print(f"{options.output}: {size:.1f} MiB")


if __name__ == "__main__":
    main()
