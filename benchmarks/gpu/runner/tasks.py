"""A task checks and measures one program in one way: a variant of Quench's, or a peer's."""

import contextlib
import copy
import functools
import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from . import peer, timing
from .benchmarks import BENCHMARKS, DTYPES
from .compiled import Compiled, Launch, RunError
from .contents import Pack, Program, Variant
from .judging import WrongAnswer, judge, require
from .kernel_costs import costliest

Figures = dict[str, Any]
# A race shows only now and then.
ROUNDS = 3
PROFILED_CALLS = 9
PEER_WARMUPS = 4


class Task:
    """Each stage gives some figures. `check` comes first, and does all that is slow only once."""

    is_timed = True

    def __init__(self, pack: Pack, program: Program, label: str) -> None:
        self.pack, self.program, self.label, self.device = pack, program, label, pack.device

    def run(self, stage: str) -> Figures:
        return dict(getattr(self, stage)())


class OfQuench(Task):
    def __init__(self, pack: Pack, program: Program, variant: int, folder: Path) -> None:
        super().__init__(pack, program, chr(ord("A") + variant))
        self.library, self.folder = program.libraries[variant], folder
        self.variant = Variant.parse(pack.manifest.variants[variant])

    @functools.cached_property
    def model(self) -> Compiled:
        return Compiled(self.pack.read(self.library), self.folder / f"{os.getpid()}-{id(self)}.so")

    def run(self, stage: str) -> Figures:
        with mock.patch.dict(os.environ, self.variant.environment):
            return super().run(stage)


class Ceilings(Task):
    """The rates of a large copy and of large products, which stand for the GPU's peaks."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack, Program("ceilings", "machine", []), "peer")
        self.size = 16 if pack.manifest.is_emulated else 8192

    def calls(self) -> Iterator[tuple[str, float, Callable[[], object]]]:
        source = torch.randn(4 * self.size**2, device=self.device)
        yield "bytes", 2 * source.nbytes, source.clone
        for name, dtype in DTYPES.items():
            peer.configure(tf32=name == "tf32")
            a = torch.randn(self.size, self.size, device=self.device, dtype=dtype)
            yield name, 2 * self.size**3, functools.partial(torch.mm, a, a)

    def check(self) -> Figures:
        for _, _, call in self.calls():
            call()
        name = torch.cuda.get_device_name() if self.device == "cuda" else "the emulator"
        return {"gpu": name, "torch": str(torch.__version__)}

    def time(self) -> Figures:
        times = ((name, n, timing.wall_time(call, 0.02)) for name, n, call in self.calls())
        return {"per_us": {name: amount / taken["wall_us"] for name, amount, taken in times}}

    def profile(self) -> Figures:
        return {}


class TimedBenchmark(Task):
    """Its figures are by shape."""

    def bound(self, arguments: list[Tensor]) -> contextlib.AbstractContextManager[Any]:
        raise NotImplementedError

    def calls(self) -> Iterator[tuple[str, Callable[[], object]]]:
        benchmark = BENCHMARKS[self.program.name]
        for shape in benchmark.shapes:
            with self.bound(benchmark.arguments(shape, self.device)) as call:
                yield shape, call

    def time(self) -> Figures:
        return {shape: timing.wall_time(call, 0.005) for shape, call in self.calls()}

    def profile(self) -> Figures:
        with timing.traced() as trace:
            runs = {
                shape: [trace.span_of(call) for _ in range(PROFILED_CALLS)]
                for shape, call in self.calls()
            }
        return {
            shape: {
                "gpu_us": statistics.median(map(timing.total, spans)),
                "launches": sum(map(timing.is_kernel, spans[-1])),
                "kernels": costliest([(None, spans[-1])]),
            }
            for shape, spans in runs.items()
        }


class PeerBenchmark(TimedBenchmark):
    @functools.cached_property
    def function(self) -> Any:
        return BENCHMARKS[self.program.name].program(self.device)

    def bound(self, arguments: list[Tensor]) -> contextlib.AbstractContextManager[Any]:
        peer.configure(tf32=self.program.precision == "tf32")
        return contextlib.nullcontext(functools.partial(self.function, *arguments))

    def check(self) -> Figures:
        for _, call in self.calls():
            call()
        return {}


class QuenchBenchmark(OfQuench, TimedBenchmark):
    def bound(self, arguments: list[Tensor]) -> contextlib.AbstractContextManager[Any]:
        return self.model.bound(*arguments)

    def run(self, stage: str) -> Figures:
        figures = super().run(stage)
        self.model.api["release_memory"](self.model.instance)
        return figures

    def check(self) -> Figures:
        """A wrong answer at one shape leaves the others to be checked and timed."""
        figures: Figures = {}
        for shape in BENCHMARKS[self.program.name].shapes:
            try:
                figures[shape] = self.check_shape(shape)
            except WrongAnswer as wrong:
                figures[shape] = {"is_wrong": True}
                figures.setdefault("problem", f"WRONG: {wrong}")
        return figures

    def check_shape(self, shape: str) -> Figures:
        benchmark, errors = BENCHMARKS[self.program.name], []
        exact, dtype = benchmark.program(self.device, torch.float64), DTYPES[benchmark.precision]
        for _ in range(ROUNDS):  # With new inputs, so that an earlier result cannot pass for this.
            arguments = benchmark.arguments(shape, self.device)
            want = exact(*(x.double() for x in arguments))
            want = tree_map_only(
                Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, want
            )
            errors.append(judge(self.model(*arguments), want, shape, benchmark.tolerance))
        moved = sum(x.nbytes for x in tree_leaves([arguments, want]))
        return {"error": max(errors), "bytes": moved}


def on_device(arguments: Any, device: str) -> Any:
    return tree_map_only(Tensor, lambda x: x.to(device, copy=True), arguments)


class QuenchCase(OfQuench):
    """Makes the case's calls in turn with CPU tensors, from a fresh state each round."""

    is_timed = False

    def check(self) -> Figures:
        self.calls, self.errors = self.pack.calls(self.program), [0.0]
        model = self.model
        try:
            self.before_rounds()
            for _ in range(ROUNDS):
                self.reset()
                self.kept = [copy.deepcopy(call[0]) for call in self.calls]
                for number, arguments in enumerate(self.kept):
                    self.check_call(number, arguments)
        except WrongAnswer as wrong:
            return {"problem": f"WRONG: {wrong}"}
        finally:
            if not self.is_timed:
                model.api["destroy"](model.instance)
        return {"error": max(self.errors)}

    def before_rounds(self) -> None:
        pass

    def reset(self) -> None:
        self.model.check(self.model.api["reset_state"](self.model.instance) == 0)

    def check_call(self, number: int, arguments: Any) -> None:
        _, raises, want, afterwards = self.calls[number]
        try:
            got = self.model(*arguments)
        except RunError:
            if not raises:
                raise
        else:
            require(not raises, f"call {number} must raise")
            self.errors.append(judge(got, want, f"call {number}", self.program.tolerance))
        judge(arguments, afterwards, f"call {number}, arguments afterwards", None)


class QuenchModel(QuenchCase):
    """Also makes the first call with its tensors on the GPU, which is the one that is timed."""

    is_timed = True

    def check(self) -> Figures:
        return super().check() | {"first_call_us": self.first_call}

    def before_rounds(self) -> None:
        self.arguments = on_device(self.calls[0][0], self.device)
        with self.model.bound(*self.arguments) as call:
            self.first_call = timing.elapsed(call)
        for _ in range(ROUNDS):
            self.reset()
            self.arguments = on_device(self.calls[0][0], self.device)
            self.check_call(0, self.arguments)

    def time(self) -> Figures:
        with self.model.bound(*self.arguments) as call:
            return timing.wall_time(call, 0.15)

    def profile(self) -> Figures:
        """Observing makes the host wait for each kernel, so the totals are from another call."""
        launches: list[Any] = []

        def note(launch: Launch) -> None:
            facts = (launch.where or b"").decode(errors="replace"), launch.operations, launch.bytes
            launches.append((facts, trace.end_span()))

        with self.model.bound(*self.arguments) as call, timing.traced() as trace:
            plain = trace.span_of(call)
            with self.model.observed(note):
                call()
            launches.append((None, trace.end_span()))
        kernels = sum(map(timing.is_kernel, plain))
        return {
            "gpu_us": timing.total(plain),
            "launches": kernels,
            "copies": len(plain) - kernels,
            "precision": "tf32" if self.uses_tf32() else self.program.precision,
            "kernels": costliest(launches),
        }

    def uses_tf32(self) -> bool:
        return self.program.precision == "f32" and "--tf32" in self.variant.options


class PeerModel(Task):
    """Its label is "fused" or "unfused"."""

    def run(self, stage: str) -> Figures:
        peer.configure(fuser=self.label == "fused")
        return super().run(stage)

    def check(self) -> Figures:
        given, _, want, _ = self.pack.calls(self.program)[0]
        module = peer.load(self.pack.read(self.program.archive), self.device)
        self.call = functools.partial(module, *on_device(given, self.device))
        figures: Figures = {"first_call_us": timing.elapsed(self.call)}
        for _ in range(PEER_WARMUPS):
            got = self.call()
        try:
            return figures | {"error": judge(got, want, "call 0", self.program.tolerance)}
        except WrongAnswer as wrong:
            return figures | {"problem": f"differs from itself on a CPU: {wrong}"}

    def time(self) -> Figures:
        return timing.wall_time(self.call, 0.15)

    def profile(self) -> Figures:
        return {}
