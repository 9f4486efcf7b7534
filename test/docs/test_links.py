"""The manual's links lead somewhere, and the files that it names exist."""

import functools
import os
import re

import pytest

from commands import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*MANUAL, *sorted(ROOT.glob("*.md")), ROOT / "examples" / "README.md"]
FOLDERS = "benchmarks cmake conversions dialects docs examples include lib python test tools utils"
SOURCE_SUFFIXES = (".cpp", ".h", ".hpp", ".md", ".mlir", ".py", ".td")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def links_of(page):
    """The file and the anchor of each relative link."""
    text = re.sub(r"`[^`]*`", "code", prose_of(page))
    links = re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", text)
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@functools.cache
def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def missing_paths(text, pattern):
    return [path for path in re.findall(pattern, text) if not any(ROOT.glob(path.rstrip("/.")))]


@each_page
def test_links_resolve(page):
    broken = [
        f"{os.path.relpath(target, ROOT)}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken


@each_page
def test_paths_in_code_spans_exist(page):
    """The changelog also says where things were."""
    text = prose_of(page)
    if page.name == "CHANGELOG.md":
        text = re.sub(r"(?m)^\| `utils/[^|]*", "", text)
    spans = " ".join(re.findall(r"`([^`]*)`", text))
    assert not missing_paths(spans, rf"(?<!\S)(?:{FOLDERS.replace(' ', '|')})/[\w./*-]+")


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(MANUAL) - {target for target, _ in links_of(index)} == {index}


def test_the_pages_that_the_source_names_exist():
    sources = [path for folder in FOLDERS.split() for path in (ROOT / folder).rglob("*")]
    missing = {
        str(path.relative_to(ROOT)): pages
        for path in sources
        if path.suffix in SOURCE_SUFFIXES
        and (pages := missing_paths(path.read_text(), r"\bdocs/[\w/-]+\.md"))
    }
    assert not missing
