"""The shape of the tree: small folders, and libraries that include each other in one direction."""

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
MAX_FILES = 27  # About 25.


def library_of(path):
    """Such as lib/Import or dialects/nd/IR. A file beside the libraries is its own."""
    has_parts = path.parts[0] == "dialects" and len(path.parts) > 3
    return "/".join(path.parts[: 3 if has_parts else 2])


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
    counts = Counter(path.parent for path in SOURCES)
    assert {str(folder): count for folder, count in counts.items() if count > MAX_FILES} == {}
