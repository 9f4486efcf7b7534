"""Runs the .mlir tests with the tools on the path, as `utils/dev` puts them."""

import os
from pathlib import Path

import lit.formats

settings = globals()["config"]
settings.name = "Quench"
settings.test_format = lit.formats.ShTest()
settings.suffixes = [".mlir"]
settings.test_source_root = str(Path(__file__).parent)
settings.test_exec_root = str(Path(__file__).parents[1] / "build" / "test")
settings.environment["PATH"] = os.environ["PATH"]
