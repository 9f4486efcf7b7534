"""What a pack holds: a zip file with a manifest, and compressed members that the manifest names."""

import dataclasses
import io
import json
import shlex
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .compression import expand

MANIFEST = "manifest.json"


class Variant(NamedTuple):
    """Options of `quench compile`, and settings of the environment both for it and for the run."""

    options: list[str]
    environment: dict[str, str]

    @staticmethod
    def parse(text: str) -> "Variant":
        variant = Variant([], {})
        for word in shlex.split(text):
            name, equals, setting = word.partition("=")
            if equals and name.isidentifier():
                variant.environment[name] = setting
            else:
                variant.options.append(word)
        return variant


@dataclass
class Program:
    name: str
    kind: str  # "products" and "memory" are in benchmarks.py; "models" are timed, "checks" are not.
    inputs: list[str]
    precision: str = "f32"  # That of its products, whose peak they are measured against.
    tolerance: float | None = None
    archive: str | None = None
    # For each call: the arguments, whether it raises, the result, and the arguments afterwards.
    calls: str | None = None
    libraries: list[str | None] = field(default_factory=list)  # None where compilation failed.


@dataclass
class Manifest:
    commit: str
    is_emulated: bool
    variants: list[str]
    programs: list[Program]

    def text(self) -> str:
        return json.dumps(dataclasses.asdict(self))


class Pack:
    def __init__(self, path: Path) -> None:
        self.path = path
        with zipfile.ZipFile(path) as file:
            self.manifest = Manifest(**(fields := json.loads(file.read(MANIFEST))))
        self.manifest.programs = [Program(**program) for program in fields["programs"]]
        self.device = "cpu" if self.manifest.is_emulated else "cuda"

    def read(self, member: str | None) -> bytearray:
        if member is None:
            raise LookupError("it did not compile")
        with zipfile.ZipFile(self.path) as file:  # Forked processes must not share a position.
            return expand(file.read(member))

    def calls(self, program: Program) -> list[Any]:
        return list(torch.load(io.BytesIO(self.read(program.calls)), weights_only=False))
