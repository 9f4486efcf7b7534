"""Builds cases for a GPU pack, with weights that compress, and keeps them between builds."""

import contextlib
import copy
import dataclasses
import functools
import hashlib
import inspect
import io
import json
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor

from benchmarks.cache import fingerprint
from benchmarks.cases import BenchmarkCase, cases_in
from benchmarks.gpu.runner.compression import compress
from benchmarks.gpu.runner.contents import Program
from benchmarks.models.catalog import select
from benchmarks.models.transducer import Sizes, untrained
from quench._files import replace_files

# A prime, so that a matrix with fewer rows than this has no two alike.
PERIOD = 4099
RAISED = (RuntimeError, IndexError, ValueError, AssertionError, torch.jit.Error)


@contextlib.contextmanager
def periodic_weights() -> Iterator[None]:
    """Has large tensors initialised by going round a short table of random numbers.

    They still repeat after a transposition or a change of dtype, and so take little room in an
    archive and in a library alike. Their distribution is the one that was asked for, and whatever a
    case does afterwards, such as calibrating a bias, it does to these weights.
    """
    starts = random.Random(0)

    def periodic(draw: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def fill(self: Tensor, *arguments: Any, **options: Any) -> Tensor:
            if self.numel() <= PERIOD or self.ndim < 2:
                return draw(self, *arguments, **options)
            options["generator"] = torch.Generator().manual_seed(0)
            table = draw(self.new_empty(PERIOD), *arguments, **options)
            repeated = table.roll(starts.randrange(PERIOD)).repeat(self.numel() // PERIOD + 1)
            return self.copy_(repeated[: self.numel()].view(self.shape))

        return fill

    uniform, normal = periodic(Tensor.uniform_), periodic(Tensor.normal_)
    with mock.patch.multiple(Tensor, uniform_=uniform, normal_=normal):
        yield


class Transducer(NamedTuple):
    """Unlike the benchmarks' RNN-T, it can be made small enough for the emulator."""

    sizes: Sizes
    frames: int
    name: str = "transducer"
    tolerance: float | None = None
    gradients: bool = False
    as_deployed: bool = False

    @property
    def inputs(self) -> list[str]:
        return [f"f32[T,B,{self.sizes.features}]", "i64[B]"]

    def build(self) -> tuple[bytes, list[Any]]:
        torch.manual_seed(0)
        batches = [self.frames], [self.frames // 5, 7]
        calls = [
            (torch.randn(max(n), len(n), self.sizes.features), torch.tensor(n)) for n in batches
        ]
        return torch.jit.script(untrained(self.sizes)).save_to_buffer(), calls


def plain(value: Any) -> Any:
    """With no named tuples, whose classes the runner lacks, and no autograd."""
    if isinstance(value, Tensor):
        return value.detach().clone()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    return value


def recorded(case: Any, module: Any, arguments: Any) -> tuple[Any, bool, Any, Any]:
    """One of `Program.calls`."""
    theirs = copy.deepcopy(arguments)
    try:
        with (
            torch.set_grad_enabled(case.gradients),
            torch.jit.optimized_execution(case.as_deployed),
        ):
            return arguments, False, plain(module(*theirs)), plain(theirs)
    except RAISED:
        return arguments, True, None, plain(theirs)


class Store:
    """A folder of compressed members, named by their contents, and of notes on what they are."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, contents: bytes) -> str:
        packed = compress(contents)
        name = hashlib.sha256(packed).hexdigest()[:24]
        replace_files({self.folder / name: packed})
        return name

    def remembered(self, key: object, make: Callable[[], Any]) -> Any:
        path = self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.json"
        if not path.exists():
            replace_files({path: json.dumps(make()).encode()})
        return json.loads(path.read_text())

    def program(self, key: object, kind: str, find: Callable[[], Any]) -> Program:
        own = Path(__file__).read_bytes(), torch.__version__
        return Program(**self.remembered((key, own), lambda: self.built(find())) | {"kind": kind})

    def built(self, case: Any) -> dict[str, Any]:
        with periodic_weights():
            archive, calls = case.build()
        module = torch.jit.load(io.BytesIO(archive))
        torch.save([recorded(case, module, call) for call in calls], saved := io.BytesIO())
        largest = max(module.parameters(), key=Tensor.numel, default=torch.empty(0))
        precision = {torch.float16: "f16", torch.bfloat16: "bf16"}.get(largest.dtype, "f32")
        members = self.add(archive), self.add(saved.getvalue())
        program = Program(case.name, "", case.inputs, precision, case.tolerance, *members)
        return dataclasses.asdict(program)

    def transducer(self, is_small: bool) -> Program:
        case = Transducer(Sizes(8, 64, 32, 16, 6), 20) if is_small else Transducer(Sizes(), 200)
        source = Path(inspect.getfile(Sizes)).read_bytes()
        return self.program((case, source), "models", lambda: case)

    def benchmarks(self, name: str) -> Iterator[Program]:
        """For the name of a model or of a suite."""
        for factory in select([name]):
            key = factory.__name__, fingerprint(factory)
            yield self.program(key, "models", functools.partial(BenchmarkCase, factory))

    def cases(self, request: str, kind: str) -> Iterator[Program]:
        """For FILE, FILE:NAME,NAME, or FILE:COUNT for a sample. Imports it only if it has to."""
        file, _, choice = request.partition(":")
        path = Path(file)
        text = path.read_text()
        settings = sorted(item for item in os.environ.items() if f'"{item[0]}"' in text)
        key = path.name, [p.read_bytes() for p in sorted(path.parent.glob("*.py"))], settings
        cases = functools.cache(lambda: {case.name: case for case in cases_in(path, [])})
        names = self.remembered(key, lambda: list(cases()))
        if choice.isdigit():
            names = sorted(random.Random(0).sample(names, len(names))[: int(choice)])
        elif unknown := set(filter(None, choice.split(","))) - set(names):
            raise LookupError(f"{path} has no such case: {', '.join(sorted(unknown))}")
        elif choice:
            names = choice.split(",")
        for name in names:
            yield self.program((key, name), kind, functools.partial(lambda n: cases()[n], name))
