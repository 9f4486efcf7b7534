"""The compiled model behind a loaded module, which is replaced when a call does not fit it."""

from __future__ import annotations

import os
import re
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from quench._archive import Archive
from quench._cache import is_verdict
from quench._compiler import CompileError, compile
from quench._example_types import calls_by_method, covering
from quench._files import tidy_on_sigterm
from quench._model import Model
from quench._native import RunError
from quench._signatures import Binder, Misfit, Types
from quench.jit._attributes import Attributes
from quench.jit._variants import Variant, candidates, joined, variant

# The runtime says this before it has run anything.
_BAD_ARGUMENT = re.compile(r"argument '\w+' of \S+: ")
_CERTAIN_ERROR = "with these types, every call of"

_programs: weakref.WeakSet[Program] = weakref.WeakSet()


def _renew_locks() -> None:
    for program in _programs:
        program.lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


class _StateError(RunError):
    """Another compilation may yet take the state."""


class Program:
    """Hold `lock` to use one. Whatever fails leaves the model, its state and its types alone."""

    def __init__(
        self,
        archive: Archive,
        given: Mapping[str, Sequence[str]],
        threads: int | None,
        options: dict[str, Any],
    ) -> None:
        self.archive, self.options = archive, options
        self.attributes = Attributes(archive)
        self.model: Model | None = None
        self._given, self._threads = given, threads
        self._variants: dict[str, Variant] = {}
        self._edits: Any = None  # The attributes that the model was compiled with.
        self._start()

    def _start(self) -> None:
        self.lock = threading.RLock()
        self._binders: dict[str, Binder] = {}
        self._entries: dict[tuple[str, bool], Callable[..., Any]] = {}
        self._outcomes: dict[str, Model | CompileError] = {}
        _programs.add(self)

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            self.attributes.check_copies(self.model)
            state = vars(self) | {"model": self.model and self.model.__reduce__()}
        transient = ("lock", "_binders", "_entries", "_outcomes")
        return {name: value for name, value in state.items() if name not in transient}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["model"]:
            make, arguments, saved = state["model"]
            self.model = model = make(*arguments)
            model.__setstate__(saved)
        self._start()

    def binder(self, method: str) -> Binder:
        if method not in self._binders:
            if not (signature := self.archive.signature(method)):
                raise RunError(f"{self.archive.name} has no method '{method}'")
            self._binders[method] = Binder(self.archive, method, signature)
        return self._binders[method]

    def learn(self, examples: Any) -> None:
        for method, calls in calls_by_method(examples, self.archive).items():
            if method in self._given:
                raise CompileError(f"give either types or example_inputs for {method}, not both")
            binder = self.binder(method)
            try:
                self._variants[method] = variant(binder, covering(binder, calls))
            except Misfit as error:
                raise CompileError(f"example_inputs: {error}") from None

    def types(self) -> dict[str, list[str]]:
        return self._inputs(self._whole_variants())

    def _whole_variants(self) -> dict[str, Variant]:
        return {
            name: variant(self.binder(name), each.seen, misses=each.size_misses)
            if each.is_partial
            else each
            for name, each in self._variants.items()
        }

    def _inputs(self, variants: Mapping[str, Variant]) -> dict[str, list[str]]:
        learnt = {name: each.inputs for name, each in variants.items()}
        return {name: list(types) for name, types in {**self._given, **learnt}.items()}

    def compiled(self) -> Model:
        """For all calls so far."""
        self.attributes.check_copies(self.model)
        variants = self._whole_variants()
        if not variants and not self._given:
            raise CompileError("no method has been called yet, so there are no types to compile")
        if self.model and self._edits is self.attributes.edits and variants == self._variants:
            return self.model
        return self._adopt(variants)

    def call(self, method: str, with_hooks: bool, args: Any, kwargs: Any) -> Any:
        self.attributes.check_copies(self.model)
        binder, known = self.binder(method), self._variants.get(method)
        is_ready = method in self._given or (known and not known.has_guesses)
        if is_ready and self._edits is self.attributes.edits:
            try:
                return binder.result(self._entry(method, with_hooks)(*args, **kwargs))
            except RunError as error:
                if not _BAD_ARGUMENT.match(str(error)):
                    raise
        try:
            args, kwargs, types = binder.bind(args, kwargs)
        except Misfit as error:
            raise RunError(*error.args) from None
        self._cover(method, types)
        return binder.result(self._entry(method, with_hooks)(*args, **kwargs))

    def _entry(self, method: str, with_hooks: bool) -> Callable[..., Any]:
        if (method, with_hooks) not in self._entries:
            assert self.model
            path = method.rpartition(".")[0] if with_hooks else method
            try:
                self._entries[method, with_hooks] = self.model[path] if path else self.model
            except KeyError:
                raise RunError(f"{method} compiles only with its module's hooks") from None
        return self._entries[method, with_hooks]

    def _cover(self, method: str, call: Types) -> None:
        """Sees to it that the model can take the call."""
        binder, known = self.binder(method), self._variants.get(method)
        is_current = self._edits is self.attributes.edits
        if method in self._given or (known and joined(known.types, call) == known.types):
            if not is_current:
                self._adopt(self._variants)
            return
        failures: list[Exception] = []
        for candidate in candidates(binder, known, call):
            variants = self._variants | {method: candidate}
            if is_current and self._has(method, known, candidate):
                self._variants = variants
                return
            try:
                self._adopt(variants)
            except (CompileError, _StateError) as error:
                failures.append(error)
                continue
            if not candidate.is_partial:  # The narrower ones will not be needed again.
                self._outcomes = {
                    key: each for key, each in self._outcomes.items() if isinstance(each, Exception)
                }
            return
        for failure in failures:
            if _CERTAIN_ERROR in str(failure):  # It is the call that is wrong.
                raise RunError(*failure.args)
        raise failures[0]

    def _has(self, method: str, known: Variant | None, candidate: Variant) -> bool:
        """A method that needs no types may have been compiled unasked."""
        if known:
            return known.inputs == candidate.inputs
        assert self.model
        return method in self.model._image.numbers and self.binder(method).are_declared()

    def _adopt(self, variants: dict[str, Variant]) -> Model:
        edits = self.attributes.edits
        model = Model(self._compile(self._inputs(variants))._image, self._threads)
        if model._image.problem:
            raise RunError(f"{model._image.problem}; use quench.compile for another processor")
        self.attributes.check_modes(model)
        if self.model:
            try:
                model._instance.load(self.model._instance.save())
            except RunError as error:
                raise _StateError(
                    f"the model must be compiled again, and would lose its state: {error}"
                ) from None
        self.model, self._variants, self._edits, self._entries = model, variants, edits, {}
        return model

    def _compile(self, methods: dict[str, list[str]]) -> Model:
        edits = self.attributes.edits
        key = repr((methods, sorted(edits.items(), key=lambda edit: edit[0])))
        if key not in self._outcomes:
            with tidy_on_sigterm(), tempfile.TemporaryDirectory(prefix="quench-") as folder:
                self.archive.write(path := Path(folder, "model.pt"), edits)
                try:
                    self._outcomes[key] = compile(path, methods=methods, **self.options)
                except CompileError as error:
                    refusal = CompileError(str(error).replace(str(path), self.archive.name))
                    if not is_verdict(str(error)):
                        raise refusal from None
                    self._outcomes[key] = refusal
        if isinstance(outcome := self._outcomes[key], CompileError):
            raise CompileError(*outcome.args)
        return outcome
