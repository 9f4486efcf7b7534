"""Writes the figures of results.json into the README and the manual.

usage: utils/dev run python -m benchmarks.pages

A page marks each passage that is written here with `<!-- begin NAME -->` and `<!-- end NAME -->`.
"""

import re
import statistics
import textwrap
from pathlib import Path

import numpy as np

from benchmarks.plot import plot
from benchmarks.results import PUBLISHED, ROOT, Group, Measurement, Results, Timing

PLOT = "docs/guide/speed.svg"
PACKAGES = {"torch": "PyTorch", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
UNMEASURED = "`benchmarks/results.json` has no figures for this."

Models = dict[str, Measurement]


def digits(value: float) -> str:
    """Three significant digits, with no exponent."""
    text = np.format_float_positional(value, 3, unique=False, fractional=False, trim="k")
    return text.rstrip(".")


def table(heads: list[str], rows: list[list[str]], texts: int = 1) -> str:
    """The columns after the first `texts` hold numbers."""
    rule = ["---"] * texts + ["--:"] * (len(heads) - texts)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, rule, *rows])


def cell(outcome: Timing | str) -> str:
    if isinstance(outcome, str):
        return outcome
    return f"{digits(outcome.median_ms)} ±{outcome.spread / 2:.0%}"


def times(models: Models) -> str:
    if not models:
        return UNMEASURED
    engines = list(next(iter(models.values())).engines)
    rows = [
        [f"`{name}`", model.description, *(cell(model.engines[engine]) for engine in engines)]
        + [f"{model.speedup:.2f}"]
        for name, model in models.items()
    ]
    return table(["model", "what is timed", *engines, "speed-up"], rows, texts=2)


def costs(models: Models) -> str:
    if not models:
        return UNMEASURED
    heads = ["model", "error", "compile, s", "archive, MB", "library, MB"]
    heads += ["LibTorch's memory, MB", "Quench's memory, MB"]
    rows = [
        [f"`{name}`", f"{model.error:.0e}" if model.error else "0"]
        + [f"{value:.1f}" for value in (model.compile_seconds, model.archive_mb, model.library_mb)]
        + [f"{model.timings[engine].memory_mb:.0f}" for engine in ("LibTorch", "Quench")]
        for name, model in models.items()
    ]
    return table(heads, rows)


def means(models: Models) -> str:
    rows = []
    for group, kind, peers in [
        (Group.RUNS, "that ONNX Runtime or OpenVINO can run", "the fastest of them and LibTorch"),
        (Group.CANNOT_RUN, "that neither can run", "LibTorch, frozen or not"),
    ]:
        ratios = [m.speedup for m in models.values() if m.group == group]
        if ratios:
            mean, span = (
                statistics.geometric_mean(ratios),
                f"{min(ratios):.2f} to {max(ratios):.2f}",
            )
            rows.append([f"{len(ratios)} {kind}", peers, f"**{mean:.2f}**", span])
    heads = ["models", "against", "speed-up, geometric mean", "range"]
    return table(heads, rows, texts=2) if rows else UNMEASURED


def conditions(results: Results, is_brief: bool = False) -> str:
    if not results.setting:
        return ""
    setting = results.setting
    text = f"Measured on {setting.cpu} with {setting.threads} thread{'s' * (setting.threads > 1)}"
    if setting.precision != "full":
        text += f" and `--precision {setting.precision}`"
    if not is_brief:
        commits = ", ".join(sorted({model.commit for model in results.models.values()}))
        peers = ", ".join(f"{name} {setting.versions[key]}" for key, name in PACKAGES.items())
        text += f", at commit {commits}, beside {peers}"
    return textwrap.fill(f"{text}.", 100)


def passages(results: Results) -> dict[str, dict[str, list[str]]]:
    """By page and by name, the paragraphs of each passage."""
    workloads, gallery = (
        {name: model for name, model in results.models.items() if model.suite == suite}
        for suite in ("workloads", "gallery")
    )
    return {
        "README.md": {"speed": [means(results.models), conditions(results, is_brief=True)]},
        "docs/guide/performance.md": {
            "speed": [means(results.models), conditions(results)],
            "times": [times(workloads)],
            "costs": [costs(workloads)],
        },
        "docs/guide/gallery.md": {
            "times": [times(gallery), conditions(results)],
            "costs": [costs(gallery)],
        },
    }


def pages(results: Results, root: Path = ROOT) -> dict[Path, str]:
    """The text that each file must have for these results."""
    texts = {root / PLOT: plot(results.models)}
    for page, named in passages(results).items():
        text = (root / page).read_text()
        for name, paragraphs in named.items():
            begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
            found = re.search(f"{begin}.*?{end}", text, re.DOTALL)
            if not found:
                raise LookupError(f"{page} has no passage from {begin} to {end}")
            text = text.replace(found[0], "\n\n".join([begin, *filter(None, paragraphs), end]))
        texts[root / page] = text
    return texts


def write_pages() -> None:
    for path, text in pages(Results.load(PUBLISHED)).items():
        path.write_text(text)


if __name__ == "__main__":
    write_pages()
