"""Prints the table of docs/guide/gallery.md, and fails if a model does not match LibTorch.

usage: utils/dev run python -m benchmarks.gallery [NAME...] [--threads N] [--untimed]
"""

import argparse
import contextlib
import importlib
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

import quench
from benchmarks.gallery.engines import ENGINES, error_of, race
from benchmarks.gallery.exhibit import Exhibit, Factory

COLLECTIONS = ["vision", "pretrained"]


def factories() -> dict[str, Factory]:
    modules = [importlib.import_module(f"benchmarks.gallery.{name}") for name in COLLECTIONS]
    return {factory.__name__: factory for module in modules for factory in module.EXHIBITS}


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """An export that fails prints its whole graph, from C++."""
    sys.stdout.flush()
    kept = os.dup(1)
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(kept, 1)
            os.close(kept)


def export(exhibit: Exhibit, path: Path) -> bool:
    model = exhibit.model if exhibit.original is None else exhibit.original
    with silenced(), contextlib.suppress(Exception):
        torch.onnx.export(model, exhibit.calls[0], path, dynamo=False, opset_version=20)
        return True
    return False


def timings(exhibit: Exhibit, folder: Path, want: object, threads: int) -> list[str]:
    torch.save((exhibit.calls[0], want, exhibit.tolerance), folder / "call.pt")
    is_exported = export(exhibit, folder / "model.onnx")
    times = race(folder, [e for e in ENGINES if is_exported or e != "ONNX Runtime"], threads)
    cells = [f"{times[engine] * 1e3:.3g}" if engine in times else "none" for engine in ENGINES]
    best = min(times.get(engine, float("inf")) for engine in ("LibTorch", "frozen"))
    return [*cells, f"{best / times['Quench']:.2f}"]


def measure(
    exhibit: Exhibit, folder: Path, threads: int | None, precision: str
) -> tuple[list[str], bool]:
    """A row's cells after the name, and whether the results match."""
    exhibit.model.save(folder / "model.pt")
    start = sum(os.times()[2:4])
    model = quench.compile(folder / "model.pt", exhibit.inputs, precision=precision)
    seconds = sum(os.times()[2:4]) - start
    model.save(folder / "model.so")
    reference = torch.jit.load(folder / "model.pt")
    wanted = [reference(*call) for call in exhibit.calls]
    error = max(
        error_of(model(*call), want) for call, want in zip(exhibit.calls, wanted, strict=True)
    )
    cells, matches = (
        [f"{seconds:.1f}", f"{error:.0e}" if error else "0"],
        error <= exhibit.tolerance,
    )
    if matches and threads:
        cells += timings(exhibit, folder, wanted[0], threads)
    return cells, matches


def main() -> int:
    known = factories()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(known))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--precision", choices=["full", "fast"], default="full")
    parser.add_argument("--untimed", action="store_true", help="only compile and compare")
    parser.add_argument("--keep", type=Path, help="leave each model's files in a folder here")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"the gallery has no {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    os.environ["QUENCH_MODEL_CACHE"] = ""  # The compilations are timed.
    torch.set_grad_enabled(False)
    torch.set_num_threads(options.threads)

    heads = ["model", "compile, CPU s", "error"]
    heads += [] if options.untimed else [*(f"{engine}, ms" for engine in ENGINES), "speed-up"]
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    failures = []
    for name in options.names or known:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            try:
                threads = None if options.untimed else options.threads
                cells, matches = measure(known[name](), folder, threads, options.precision)
            except (quench.CompileError, quench.RunError) as error:
                print(error, file=sys.stderr)
                cells, matches = ["fails"], False
        print(f"| {' | '.join([name, *cells])} |", flush=True)
        failures += [] if matches else [name]
    if failures:
        print(f"these do not match LibTorch: {', '.join(failures)}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
