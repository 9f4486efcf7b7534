"""What is kept between runs, outside the tree: OpenVINO, and each model's files."""

import ast
import hashlib
import importlib.metadata
import inspect
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks.answers import error_of
from benchmarks.models.benchmark import Factory, built
from benchmarks.workers import WrongAnswer, isolated

OPENVINO_VERSION = "2026.5.1"


def cache_folder() -> Path:
    """In the cache of utils/dev."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("QUENCH_CACHE") or home / "quench") / "benchmarks"


def install_openvino() -> None:
    """Makes it importable, here and in the workers that start from now on."""
    folder = cache_folder() / f"openvino-{OPENVINO_VERSION}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            # Of its dependencies, NumPy is here already, and the telemetry client is not wanted.
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            target = Path(scratch, "packages")
            subprocess.run(
                [*pip, f"--target={target}", f"openvino=={OPENVINO_VERSION}"], check=True
            )
            target.rename(folder)
    sys.path.append(str(folder))


def versions() -> dict[str, str]:
    packages = "torch", "torchvision", "transformers", "onnxruntime"
    found = {name: importlib.metadata.version(name) for name in packages}
    return found | {"openvino": OPENVINO_VERSION}


class Reference(NamedTuple):
    """A model's calls, with LibTorch's answers."""

    inputs: list[str]
    calls: list[tuple[Any, ...]]
    answers: list[Any]
    tolerance: float

    def check(self, answer: Any, call: int = 0) -> float:
        """Gives the error, if it is within the tolerance."""
        error = error_of(answer, self.answers[call])
        if error > self.tolerance:
            raise WrongAnswer(f"call {call} has an error of {error:.1e}, over {self.tolerance:.0e}")
        return error


@dataclass(frozen=True)
class Files:
    """One model, in the form that each engine loads."""

    folder: Path

    @property
    def archive(self) -> Path:
        return self.folder / "model.pt"

    @property
    def library(self) -> Path:
        return self.folder / "model.so"

    @property
    def onnx(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def openvino(self) -> Path:
        return self.folder / "model.xml"

    def log(self, step: str) -> Path:
        return self.folder / f"{step.replace(' ', '-')}.log"

    def reference(self) -> Reference:
        return Reference(*torch.load(self.folder / "reference.pt"))


def save_model(factory: Factory, files: Files) -> None:
    benchmark = built(factory)
    benchmark.model.save(files.archive)
    module = torch.jit.load(files.archive)
    answers = [module(*call) for call in benchmark.calls]
    reference = benchmark.inputs, benchmark.calls, answers, benchmark.tolerance
    torch.save(reference, files.folder / "reference.pt")


def fingerprint(*definitions: Any) -> str:
    """Of the packages' versions, and the code of these definitions' modules and what they import.

    Only imports from a module's own folder count, and neither comments nor layout do.
    """
    paths = {Path(inspect.getfile(definition)) for definition in definitions}
    trees: dict[str, str] = {}
    while paths:
        path = paths.pop()
        tree = ast.parse(path.read_text())
        trees[path.name] = ast.dump(tree)
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.level]
        paths |= {
            path.with_name(f"{n.module}.py") for n in imports if f"{n.module}.py" not in trees
        }
    return hashlib.sha256(repr((sorted(trees.items()), versions())).encode()).hexdigest()


def model_files(factory: Factory, cache: Path) -> Files:
    """With the archive and the reference, which are made anew if the model's code has changed."""
    files, key = Files(cache / factory.__name__), fingerprint(factory)
    stamp = files.folder / "fingerprint"
    if not stamp.exists() or stamp.read_text() != key:
        if files.folder.exists():
            shutil.rmtree(files.folder)
        files.folder.mkdir(parents=True)
        isolated(files.log("build"), save_model, factory, files)
        stamp.write_text(key)
    return files
