"""Times models on Quench and its peers, and writes the data, the manual's tables and the plot.

Fails if Quench does not compile a model, or does not give LibTorch's answers.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import time
from pathlib import Path

import torch

from benchmarks import pages
from benchmarks.cache import cache_folder, install_openvino, versions
from benchmarks.measurement import Options, measure
from benchmarks.models.catalog import FACTORIES, SUITE_OF, select
from benchmarks.results import PUBLISHED, ROOT, Measurement, Results, Setting
from benchmarks.workers import Failure


def parse_arguments() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"workloads, gallery, {', '.join(FACTORIES)}")
    add("--threads", type=int, default=cores, help="for each engine; by default, all cores")
    add("--seconds", type=float, default=1, help="for which each engine is timed on each model")
    add("--precision", default="full", help="for quench compile")
    add("--data", type=Path, default=PUBLISHED, help="another JSON file, to leave the pages alone")
    add("--resume", action="store_true", help="skip the models that the data has for this commit")
    add("--untimed", action="store_true", help="only compile and compare, and write nothing")
    arguments = parser.parse_args()
    if not 1 <= arguments.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the number of cores")
    if not arguments.data.parent.is_dir():
        parser.error(f"there is no folder {arguments.data.parent}")
    try:
        arguments.factories = select(arguments.names)
    except LookupError as error:
        parser.error(str(error))
    return arguments


def current_commit() -> str:
    """Changes to the pages and to the data, which a run makes itself, do not make it dirty."""

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True).stdout

    changes = git("diff", "--name-only", "HEAD", "--", ":!*.md", ":!*.svg", f":!*{PUBLISHED.name}")
    return (git("rev-parse", "--short", "HEAD").strip() or "unknown") + "-dirty" * bool(changes)


def cpu_name() -> str:
    """A virtual machine may give only the brand, so the family and the model follow it."""
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    info = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    vectors = torch.backends.cpu.get_cpu_capability()
    return f"{info['model name']} (family {info['cpu family']}, model {info['model']}, {vectors})"


def earlier_results(path: Path, setting: Setting) -> Results:
    results = Results.load(path) if path.exists() else Results()
    if results.setting == setting:
        return results
    if results.models:
        print(f"{path} is from another CPU, or other options or versions, and will be replaced")
    return Results(setting)


def summary(model: Measurement) -> str:
    parts = [f"compiled in {model.compile_seconds:.1f} s", f"error {model.error:.0e}"]
    parts += [f"{engine} {pages.cell(outcome)}" for engine, outcome in model.engines.items()]
    return ", ".join(parts + ([f"speed-up {model.speedup:.2f}"] if model.engines else []))


def main() -> int:
    arguments = parse_arguments()
    options = Options(cache_folder(), arguments.threads, arguments.seconds, arguments.precision)
    results, commit = Results(), current_commit()
    if arguments.untimed:
        options = dataclasses.replace(options, engines=())
    else:
        install_openvino()
        setting = Setting(cpu_name(), options.threads, options.precision, versions())
        results = earlier_results(arguments.data, setting)

    failed, start = [], time.monotonic()
    for factory in arguments.factories:
        name = factory.__name__
        if arguments.resume and name in results.models and results.models[name].commit == commit:
            continue
        print(f"{name} (at {time.monotonic() - start:.0f} s)", flush=True)
        try:
            model = measure(factory, options)
            print(f"  {summary(model)}", flush=True)
            results.models[name] = dataclasses.replace(model, suite=SUITE_OF[name], commit=commit)
        except Failure as failure:
            print(f"  FAILED: {failure}", flush=True)
            results.models.pop(name, None)
            failed.append(name)
        if not arguments.untimed:  # After each model, so that an interruption loses little.
            results.models = {n: results.models[n] for n in FACTORIES if n in results.models}
            results.save(arguments.data)
            if arguments.data.resolve() == PUBLISHED:
                pages.write_pages()
    if not arguments.untimed:
        print(pages.means(results.models))
    if failed:
        print(f"these failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
