"""Compiles a batch of programs, and compares each call's effects with LibTorch's."""

import copy
import functools
import io
import multiprocessing
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

import quench
from closeness import wrong_elements
from differential.program import Program, brief, module_of
from differential.referee import AUTOGRAD, LOST_VALUE, Rounder, excuse, last_result
from quench._compiler import CompilerBugError

SECONDS = 300
# Of f32 in a program that rounds, relative to an element or else to a typical one.
TOLERANCE = 5e-5
# The limits of docs/reference/limits.md, which a random program may pass.
LIMITS = r"at most \d+|more than \d+|keep changing"
# What docs/guide/gradients.md says is refused.
REFUSED = (
    r"cannot differentiate \S+ (another tensor|a container may hold|it (may )?changes? a tensor)"
    "|cannot differentiate with respect to a tensor that an in-place operator has changed"
)
# Where Quench raises this, LibTorch may give a result.
STRICT = "the padding leaves no output"
# The attributes that a program may write.
STATE = {"cache", "steps", "history", "last", "bias"}
# TorchScript may narrow an Optional to either member, and then rejects an assignment of the other.
# It also fails on some `with` blocks that a `break` skips.
REFINED = r"previously had type (Tensor|NoneType) but is now being assigned|uses\(\)\.empty\(\)"

# A call's result, the arguments' memory afterwards, and the message of its error, if any.
Effects = tuple[Any, list[Tensor], str | None]


class LeakError(Exception):
    """After a reset, an instance holds more memory than one that has made no call."""


@dataclass(frozen=True)
class Setting:
    target: str = "cpu"
    cpu: str = "native"
    optimize: bool = True
    threads: int = 1
    moves_state: bool = False  # After each call, through a file, to the other compilation.


@dataclass(frozen=True)
class Fault:
    kind: str
    detail: str
    program: Program  # With no calls after the one that shows the fault.
    setting: Setting

    def __str__(self) -> str:
        return f"{self.program.name}, {self.setting}: {self.kind}: {self.detail}\n{self.program}"


@dataclass
class Outcome:
    faults: list[Fault] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def __iadd__(self, other: "Outcome") -> "Outcome":
        self.faults += other.faults
        self.counts += other.counts
        return self


def tensor_difference(got: Tensor, want: Tensor, tolerance: float) -> str | None:
    """The tolerance is for f32."""
    if got.dtype != want.dtype or got.size() != want.size():
        return f"{brief(got)}, expected {brief(want)}"
    if torch.equal(got, want):
        return None
    share = 0.0
    if want.is_floating_point() or want.is_complex():
        epsilon = torch.finfo(want.dtype).eps
        share = 2 * epsilon if epsilon > 1e-4 else tolerance * epsilon / torch.finfo().eps
    wrong = wrong_elements(got, want, share, least_scale=1.0)
    if not wrong.any():
        return None
    at = tuple(wrong.nonzero()[0].tolist())
    return f"{got[at].item()} at {list(at)} of {list(want.shape)}, expected {want[at].item()}"


def difference(got: Any, want: Any, tolerance: float) -> str | None:
    if isinstance(want, Tensor) and isinstance(got, Tensor):
        return tensor_difference(got, want, tolerance)
    if isinstance(want, dict) and isinstance(got, dict):
        return difference(list(got.items()), list(want.items()), tolerance)
    if isinstance(want, list | tuple) and type(got) is type(want) and len(got) == len(want):
        for index, pair in enumerate(zip(got, want, strict=True)):
            if found := difference(pair[0], pair[1], tolerance):
                return f"[{index}] {found}"
        return None
    is_plain = type(got) is type(want) and not isinstance(want, list | tuple)
    if is_plain and (got == want or (got != got and want != want)):
        return None
    return f"{brief(got)}, expected {brief(want)}"


def memory(arguments: list[Any]) -> list[Tensor]:
    """All the storage behind the tensors, which also shows a write into their gaps."""
    tensors = [x for value in arguments for x in (value if isinstance(value, list) else [value])]
    return [x.new_empty(0).set_(x.untyped_storage()) for x in tensors if isinstance(x, Tensor)]


def effects(method: Any, program: Program, call: dict[str, Any]) -> Effects:
    arguments = copy.deepcopy([call[name] for name in program.parameters()])
    storage = memory(arguments)
    try:
        with torch.set_grad_enabled(program.takes_gradients()):
            result = tree_map_only(Tensor, lambda x: x.detach().clone(), method(*arguments))
        message = None
    except (RuntimeError, IndexError, ValueError, torch.jit.Error, quench.RunError) as error:
        lines = str(error).strip().splitlines()
        result = None
        message = lines[0] if isinstance(error, quench.RunError) else " ".join(lines[-2:])
    # The state may keep an argument, and a later call write to it.
    return result, [each.clone() for each in storage], message


def disagreement(ours: Effects, theirs: Effects, tolerance: float) -> tuple[str, str] | None:
    if (ours[2] is None) != (theirs[2] is None):
        return ("raises", ours[2]) if ours[2] else ("does not raise", theirs[2] or "")
    if found := difference(ours[0], theirs[0], tolerance):
        return "wrong result", found
    found = difference(ours[1], theirs[1], tolerance)
    return ("wrong arguments afterwards", found) if found else None


def depends_on(mode: Any, program: Program, tolerance: float) -> bool:
    """Whether PyTorch's own result changes under the mode."""
    changed = last_result(program, mode())
    return changed is not None and bool(difference(changed, last_result(program), tolerance))


def agrees_unoptimised(program: Program, ours: Effects, tolerance: float) -> bool:
    """Whether LibTorch agrees once its passes are off. Only autocast needs those to mean anything:
    a trace that has not been saved still knows its numbers from its tensors."""
    if "autocast" in program.body:
        return False
    with torch.jit.optimized_execution(False):
        method = module_of([replace(program, attributes=copy.deepcopy(program.attributes))]).p0
        theirs = [effects(method, program, call) for call in program.calls]
    return not disagreement(ours, theirs[-1], tolerance)


def judge(program: Program, method: Any, expected: list[Effects], setting: Setting) -> Outcome:
    outcome = Outcome()
    for number, (call, theirs) in enumerate(zip(program.calls, expected, strict=True)):
        ours, tolerance = effects(method, program, call), 1e-6 if program.is_exact else TOLERANCE
        found = disagreement(ours, theirs, tolerance)
        if getattr(method, "is_refused", False) and theirs[2]:
            found = None  # It has no effects to compare.
        is_lost = re.search(LOST_VALUE, theirs[2] or "")
        if not found and not is_lost:
            outcome.counts["calls that both reject" if ours[2] else "calls that agree"] += 1
            continue
        shown = replace(program, calls=program.calls[: number + 1])
        if not found or is_lost or re.search(f"{LIMITS}|{REFUSED}|{STRICT}", ours[2] or ""):
            outcome.counts["calls with a stated difference"] += 1
        elif found[0] == "does not raise" and re.search(AUTOGRAD, found[1]):
            outcome.counts["calls that only LibTorch's autograd rejects"] += 1
        elif excuse(shown):
            outcome.counts["calls with no defined result"] += 1
        elif agrees_unoptimised(shown, ours, tolerance):
            outcome.counts["calls that agree without LibTorch's optimiser"] += 1
        elif not program.is_exact and depends_on(Rounder, shown, TOLERANCE / 4):
            outcome.counts["calls that rounding decides"] += 1
        else:
            outcome.faults.append(Fault(*found, shown, setting))
        break  # The two states may differ from here on.
    return outcome


def relayed(models: list[Any], name: str, file: Path) -> Any:
    """The method, with each call on the next of the models, which takes over the state."""

    def method(*arguments: Any) -> Any:
        models[0].state.save(file)
        models.reverse()
        models[0].state.load(file)
        return models[0][name](*arguments)

    return method


def compile_callable(
    archive: Path, methods: dict[str, list[str]], **options: Any
) -> tuple[quench.Model | None, dict[str, str]]:
    """Leaves out the methods of which the compiler says that every call raises, and gives why."""
    try:
        return quench.compile(archive, methods=methods, **options), {}
    except quench.CompileError as error:
        raising = dict(re.findall(r"every call of (\w+) raises: (.*)", str(error)))
        if not raising:
            raise
    others = {name: types for name, types in methods.items() if name not in raising}
    model, more = compile_callable(archive, others, **options) if others else (None, {})
    return model, raising | more


def rejecting(message: str) -> Any:
    def method(*_: Any) -> None:
        raise quench.RunError(message)

    vars(method)["is_refused"] = True
    return method


def compare(programs: Sequence[Program], settings: Sequence[Setting], folder: Path) -> Outcome:
    module_of(programs).save(str(folder / "programs.pt"))
    reference = torch.jit.load(io.BytesIO((folder / "programs.pt").read_bytes()))
    expected = [
        [effects(getattr(reference, f"p{number}"), program, call) for call in program.calls]
        for number, program in enumerate(programs)
    ]
    methods = [
        (f"p{i}", [p.types[name] for name in p.parameters()]) for i, p in enumerate(programs)
    ]

    @functools.cache
    def compiled(target: str, cpu: str, optimize: bool) -> Any:
        ordered = dict(methods if optimize else reversed(methods))  # A state must not care.
        path = folder / "programs.pt"
        return compile_callable(path, ordered, target=target, cpu=cpu, optimize=optimize)

    outcome = Outcome()
    for setting in settings:
        model, raising = compiled(setting.target, setting.cpu, setting.optimize)
        if model and setting.moves_state:
            pair = [model, compiled(setting.target, setting.cpu, not setting.optimize)[0]]
            pair = [each.instance() for each in pair]
            for number, program in enumerate(programs):
                if program.used_attributes().keys() & STATE and f"p{number}" not in raising:
                    method = relayed(pair, f"p{number}", folder / "state")
                    outcome += judge(program, method, expected[number], setting)
            continue
        if model and setting.target == "cpu":
            path = folder / f"{settings.index(setting)}.so"
            model.save(path)
            model = quench.load(path, threads=setting.threads)
        for number, program in enumerate(programs):
            name = f"p{number}"
            method = model[name] if model and name not in raising else rejecting(raising[name])
            outcome += judge(program, method, expected[number], setting)
        if not model:
            continue
        model.state.save(folder / "state")
        other = model.instance()
        other.state.load(folder / "state")
        for each in (model, other):
            each.state.reset()
        if leaked := model.state.memory_in_use() - other.state.memory_in_use():
            raise LeakError(f"{leaked} bytes")
    return outcome


def isolated(programs: Sequence[Program], settings: Sequence[Setting]) -> Outcome | tuple[str, str]:
    """Compares in a process of its own. Gives what went wrong if that fails as a whole."""

    def work() -> None:
        torch.set_num_threads(1)
        warnings.simplefilter("ignore")
        try:
            with torch.no_grad():
                outcome = compare(programs, settings, Path(folder))
            # Tensors would cross in shared memory, so a program goes by its number.
            names = [program.name for program in programs]
            faults = [
                (f.kind, f.detail, names.index(f.program.name), len(f.program.calls), f.setting)
                for f in outcome.faults
            ]
            sender.send((faults, outcome.counts))
        except quench.CompileError as error:
            sender.send(("refused", str(error)[:500]))
        except quench.RunError as error:
            sender.send(("rejects its own state", str(error)))
        except LeakError as error:
            sender.send(("leaks", str(error)))
        except Exception as error:
            kind = "compiler crash" if isinstance(error, CompilerBugError) else "ill-formed"
            sender.send((kind, f"{type(error).__name__}: {str(error).strip()[:500]}"))

    first: Any
    second: Any
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="quench-") as folder:
        process = context.Process(target=work)
        process.start()
        sender.close()
        try:
            first, second = receiver.recv() if receiver.poll(SECONDS) else ("hang", "no answer")
        except EOFError:
            process.join()
            first, second = "crash", f"status {process.exitcode}"
        process.kill()
        process.join()
    if isinstance(first, str):
        return first, second
    faults = [
        Fault(kind, detail, replace(programs[i], calls=programs[i].calls[:calls]), setting)
        for kind, detail, i, calls, setting in first
    ]
    return Outcome(faults, second)


def trial(programs: Sequence[Program], settings: Sequence[Setting]) -> Outcome:
    """A batch that fails as a whole is halved until the program and the setting are known."""
    found = isolated(programs, settings)
    if isinstance(found, Outcome):
        return found
    outcome = Outcome()
    if len(programs) > 1:
        outcome += trial(programs[: len(programs) // 2], settings)
        outcome += trial(programs[len(programs) // 2 :], settings)
    elif found[0] == "refused" and re.search(LIMITS, found[1]):
        outcome.counts["programs past a limit"] += 1
    elif found[0] == "refused" and re.search(REFUSED, found[1]):
        outcome.counts["programs whose gradient is refused"] += 1
    elif found[0] == "ill-formed" and re.search(REFINED, found[1]):
        outcome.counts["programs that TorchScript rejects"] += 1
    elif len(settings) > 1 and found[0] != "ill-formed":
        for setting in settings:
            outcome += trial(programs, [setting])
    else:
        outcome.faults.append(Fault(*found, programs[0], settings[0]))
    if (
        len(programs) > 1
        and not outcome.faults
        and not re.search(f"{LIMITS}|{REFUSED}|{REFINED}", found[1])
    ):
        names = ", ".join(program.name for program in programs)
        outcome.faults.append(
            Fault(found[0], f"{found[1]}, with {names}", programs[0], settings[0])
        )
    return outcome
