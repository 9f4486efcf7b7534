"""The shape of the tree: small folders, and libraries that include each other in one direction."""

import functools
import graphlib
import re
from collections import Counter, defaultdict
from pathlib import PurePath

from commands import ROOT

TOPS = "conversions", "dialects", "include", "lib", "python", "tools"
SUFFIXES = ".cpp", ".h", ".hpp", ".td", ".py", ".mjs"
SOURCES = [
    path.relative_to(ROOT)
    for top in TOPS
    for path in (ROOT / top).rglob("*")
    if path.suffix in SUFFIXES
]
MAX_FILES = 25


@functools.cache
def declared_libraries():
    """For each folder that a `quench_library` builds, the first folder of that library."""
    libraries = {}
    for top in ("conversions", "dialects", "lib"):
        text = (ROOT / top / "CMakeLists.txt").read_text()
        for names in re.findall(r'^quench_library\(\w+\s+"?([\w/;]+)', text, re.MULTILINE):
            folders = [f"{top}/{name}" for name in names.split(";")]
            libraries |= dict.fromkeys(folders, folders[0])
    return libraries


def library_of(path):
    """Such as dialects/nd/IR. Any other file goes by the first two parts of its path."""
    declared = filter(None, (declared_libraries().get(str(folder)) for folder in path.parents))
    return next(declared, "/".join(path.parts[:2]))


def includes():
    """For each library, the others whose headers it includes."""
    graph = defaultdict(set)
    for path in SOURCES:
        for name in re.findall(r'^#?include "(.+)"', (ROOT / path).read_text(), re.MULTILINE):
            header = PurePath("include", name) if name.startswith("quench/") else PurePath(name)
            if (ROOT / header).is_file() and library_of(header) != library_of(path):
                graph[library_of(path)].add(library_of(header))
    return graph


def test_libraries_include_each_other_without_a_cycle():
    order = list(graphlib.TopologicalSorter(includes()).static_order())  # Raises with the cycle.
    assert order.index("lib/Abi") < order.index("lib/Driver") < order.index("tools/quench")


def test_the_lowest_libraries_know_only_the_abi():
    graph = includes()
    for library in ("lib/Support", "lib/Formats", "lib/Runtime"):
        assert graph[library] <= {"lib/Abi", "include/quench"}, library
    assert graph["lib/Abi"] == {"include/quench"}


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in SOURCES if path.stem != "__init__")
    assert {str(folder): count for folder, count in counts.items() if count > MAX_FILES} == {}
