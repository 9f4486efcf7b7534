"""Runs cases in a worker of Chromium, compares with LibTorch, and times them beside native code.

usage: web_check.py [CASES.py] NAME...

It takes cases whose arguments are tensors and numbers, and whose result is one float32 tensor.
"""

import gzip
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

import chromium
import quench
from benchmarks.answers import error_of
from benchmarks.cases import answers, cases_named

ROUNDS, SECONDS_PER_ROUND = 5, 0.3
TOLERANCE = 2e-4
WORKER = """
import { load, RunError } from "./model.mjs";
const models = {};
onmessage = async ({ data: { file, calls, seconds } }) => {
  const model = (models[file] ??= await load(file));
  const typed = (x) => (x.shape ? { ...x, data: Float32Array.from(x.data) } : x);
  calls = calls.map((args) => args.map(typed));
  let count = 0, start = performance.now();
  if (seconds) {
    do model(...calls[0]), ++count;
    while (performance.now() - start < 1000 * seconds);
    return postMessage((performance.now() - start) / count);
  }
  postMessage(calls.map((args) => {
    try {
      const { shape, data } = model(...args);
      return { shape, data: Array.from(data) };
    } catch (error) {
      return error instanceof RunError ? null : String(error);
    }
  }));
};
"""
PAGE = """<script>
const worker = new Worker("worker.js", { type: "module" });
const ask = async (job) => {
  worker.postMessage({ ...job, calls: eval(await (await fetch("calls.js")).text()) });
  return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
};
</script>"""


def plain(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return {"shape": list(value.shape), "data": value.flatten().tolist()}
    return value


def agrees(got: Any, want: Any, tolerance: float) -> bool:
    """None stands for a call that raises, and a string for any other error in the worker."""
    if not isinstance(got, dict) or want is None:
        return got is None and want is None
    return error_of(torch.tensor(got["data"]).view(got["shape"]), want) <= tolerance


def native_milliseconds(model: quench.Model, arguments: Any) -> float:
    count, start = 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS_PER_ROUND:
        model(*arguments)
        count += 1
    return 1e3 * (time.perf_counter() - start) / count


def measure(case: Any, folder: Path) -> None:
    archive, calls = case.build()
    (folder / "model.pt").write_bytes(archive)
    for name, text in [
        ("worker.js", WORKER),
        ("index.html", PAGE),
        ("calls.js", json.dumps([list(map(plain, call)) for call in calls])),
    ]:
        (folder / name).write_text(text)
    files = {"model.wasm": "simd128", "relaxed.wasm": "relaxed-simd"}
    for file, cpu in files.items():
        quench.compile(folder / "model.pt", case.inputs, target="wasm", cpu=cpu).save(folder / file)
    quench.compile(folder / "model.pt", case.inputs).save(folder / "model.so")
    native = quench.load(folder / "model.so", threads=1)

    times: dict[str, list[float]] = {name: [] for name in [*files, "native"]}
    with chromium.opened(folder) as page:
        for file in files:
            results = page.evaluate(f"ask({{ file: '{file}' }})")
            for got, want in zip(results, answers(archive, calls), strict=True):
                if not agrees(got, want, case.tolerance or TOLERANCE):
                    sys.exit(f"{case.name}: {file} does not give LibTorch's answer")
        for _ in range(ROUNDS):
            for file in files:
                times[file].append(
                    page.evaluate(f"ask({{ file: '{file}', seconds: {SECONDS_PER_ROUND} }})")
                )
            times["native"].append(native_milliseconds(native, calls[0]))

    code, _, weights = (folder / "model.wasm").read_bytes().partition(b"\x0equench.weights")
    code += (folder / "model.mjs").read_bytes()
    print(f"{case.name}: {len(calls)} calls match LibTorch")
    print(
        f"  weights {len(weights):,} bytes;"
        f" module and loader {len(code):,}, or {len(gzip.compress(code)):,} with gzip"
    )
    print(
        "  ms for a call: "
        + ", ".join(
            f"{files.get(name, name)} {statistics.median(all):.3f}" for name, all in times.items()
        )
    )


def main() -> None:
    for case in cases_named(sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            measure(case, Path(folder))


if __name__ == "__main__":
    main()
