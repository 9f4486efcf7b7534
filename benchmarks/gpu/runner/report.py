"""Prints a run's figures as short tables, with the variants side by side."""

from collections.abc import Iterator
from typing import Any

from .benchmarks import BENCHMARKS, DTYPES

Figures = dict[str, Any]
PEERS = ("peer", "fused", "unfused")


def table(rows: list[list[str]], left: tuple[int, ...] = (0,)) -> Iterator[str]:
    """Nothing, if there is only the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if len(rows) > 1 else []:
        cells = enumerate(zip(row, widths, strict=True))
        yield " ".join(c.ljust(n) if i in left else c.rjust(n) for i, (c, n) in cells).rstrip()


def number(value: float | None, unit: float = 1) -> str:
    if not value:
        return "-"
    return f"{value / unit:.0f}" if value >= 100 * unit else f"{value / unit:.3g}"


def share(part: float | None, whole: float | None) -> str:
    return f"{part / whole:.0%}" if part and whole else "-"


def failures(run: Figures) -> list[str]:
    """A peer's problem is no failure of Quench's."""
    return [name for name, label, _ in problems(run) if label not in PEERS]


def problems(run: Figures) -> Iterator[tuple[str, str, str]]:
    for programs in run["programs"].values():
        for name, ways in programs.items():
            yield from ((name, way, f["problem"]) for way, f in ways.items() if "problem" in f)


class Report:
    def __init__(self, run: Figures) -> None:
        self.run, self.labels = run, list(run["variants"])
        self.machine = self.of_kind("machine").get("ceilings", {}).get("peer", {})
        self.peaks = self.machine.get("per_us", {})

    def of_kind(self, kind: str) -> Figures:
        return dict(self.run["programs"].get(kind, {}))

    def at(self, name: str, label: str, shape: str) -> Figures:
        ways = self.of_kind(BENCHMARKS[name].kind).get(name, {})
        return dict(ways.get(label, {}).get(shape, {}))

    def of_peak(self, amount: float | None, peak: str, time: float | None) -> str:
        return share(amount, self.peaks.get(peak, 0) * (time or 0))

    def kernels(self, count: int) -> Iterator[str]:
        rows = [["kernel", "runs", "us", "of call", "of peak", "source"]]
        for name, ways in self.of_kind("models").items():
            for label in self.labels:
                kernels = ways[label].get("kernels", [])
                whole = sum(kernel["gpu_us"] for kernel in kernels)
                rows += [[f"{name} {label}", *[""] * 5]] * bool(kernels[:count])
                for kernel in kernels[:count]:
                    time = kernel["gpu_us"]
                    peak = ways[label]["precision"] if kernel["operations"] else "bytes"
                    used = self.of_peak(kernel["operations"] or kernel["bytes"], peak, time)
                    line = kernel["where"].partition("\n")[0].rpartition("/")[2][:30]
                    cells = [str(kernel["count"]), number(time), share(time, whole)]
                    rows.append([f" {kernel['name'][:32]}", *cells, f"{used} {peak}", line])
        return table(rows, left=(0, 5))

    def products(self) -> Iterator[str]:
        """By precision: cuBLAS's time on the GPU, and each variant's speed as a share of its."""
        present = [BENCHMARKS[name] for name in self.of_kind("products")]
        precisions = [p for p in DTYPES if any(b.precision == p for b in present)]
        rows = [["cuBLAS's us, our speed"]]
        for precision in precisions:
            rows[0] += [f"| {precision}", *self.labels]
        forms = [(b.function.__name__, shape) for b in present for shape in b.shapes]
        for form, shape in dict.fromkeys(forms):
            rows.append([f"{form} {shape}"])
            for name in (f"{form}_{precision}" for precision in precisions):
                theirs = self.at(name, "peer", shape).get("gpu_us")
                rows[-1].append(number(theirs))
                for ours in (self.at(name, label, shape) for label in self.labels):
                    time = ours.get("gpu_us")
                    speed = share(theirs, time) if theirs else number(time)
                    rows[-1].append("WRONG" if ours.get("is_wrong") else speed)
        return table(rows)

    def memory(self) -> Iterator[str]:
        rows = [["us", "PyTorch gpu", "wall"]]
        for label in self.labels:
            rows[0] += [f"| {label} gpu", "wall", "of copy", "launches"]
        for name in self.of_kind("memory"):
            for shape in BENCHMARKS[name].shapes:
                theirs = self.at(name, "peer", shape)
                row = [f"{name} {shape}", *(number(theirs.get(k)) for k in ("gpu_us", "wall_us"))]
                for ours in (self.at(name, label, shape) for label in self.labels):
                    moved = ours.get("bytes") if BENCHMARKS[name].is_memory_bound else None
                    used = self.of_peak(moved, "bytes", ours.get("gpu_us"))
                    row += [number(ours.get("gpu_us")), number(ours.get("wall_us"))]
                    row += ["WRONG" if ours.get("is_wrong") else used, number(ours.get("launches"))]
                rows.append(row)
        return table(rows)

    def models(self) -> Iterator[str]:
        rows = [["ms", "LibTorch", "first"]]
        for label in self.labels:
            rows[0] += [f"| {label} wall", "speed", "gpu", "launches", "first", "error"]
        for name, ways in self.of_kind("models").items():
            timed = [ways[label] for label in PEERS if "wall_us" in ways.get(label, {})]
            theirs: Figures = min(timed, key=lambda figures: figures["wall_us"], default={})
            row = [name, *(number(theirs.get(key), 1e3) for key in ("wall_us", "first_call_us"))]
            for ours in (ways[label] for label in self.labels):
                wall = ours.get("wall_us")
                row += [number(wall, 1e3), share(theirs.get("wall_us"), wall)]
                row += [number(ours.get("gpu_us"), 1e3), number(ours.get("launches"))]
                row.append(number(ours.get("first_call_us"), 1e3))
                row.append(f"{ours['error']:.0e}" if "error" in ours else "FAILED")
            rows.append(row)
        return table(rows)

    def summary(self) -> Iterator[str]:
        yield from (f"{name} {label}: {problem}" for name, label, problem in problems(self.run))
        if len(self.labels) > 1 or any(self.run["variants"].values()):
            yield from (f"{k}: {text or 'the default'}" for k, text in self.run["variants"].items())
        if self.peaks:
            rates = ", ".join(f"{name} {number(self.peaks[name], 1e6)}" for name in DTYPES)
            yield f"copy {number(self.peaks['bytes'], 1e3)} GB/s; cuBLAS {rates} TFLOP/s"
        stages = ", ".join(f"{stage} {n:.0f} s" for stage, n in self.run["seconds"].items())
        yield f"{self.run['gpu']}, commit {self.run['commit']}; {stages}"
        names = [
            n for k, programs in self.run["programs"].items() if k != "machine" for n in programs
        ]
        failed = len(set(failures(self.run)))
        yield f"{len(names) - failed} passed, {failed} failed"

    def text(self, kernels: int) -> str:
        tables = self.kernels(kernels), self.products(), self.memory(), self.models()
        parts = tables if "time" in self.run["seconds"] else ()
        return "\n\n".join(filter(None, map("\n".join, [*parts, self.summary()])))
