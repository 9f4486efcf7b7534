"""Follows the manual's worked examples, and checks that they show what really happens.

The fenced blocks of a page are taken in order:

    python, opening with `# NAME.py`      is saved under that name
    python, opening with `# From PATH`    is an excerpt of that file of the repository
    sh                                    is run
    mlir, llvm, text                      is an excerpt of what the last `sh` block printed
    pycon                                 is part of one doctest, which runs at the end

An excerpt ignores indentation. `...` stands for any part of a line or, alone, for any lines.
`%values` and `#maps` may be renamed, as long as one name always stands for the same one.
"""

import re
import sys

import pytest

from commands import ROOT, output_of

NAME = r"[%#][A-Za-z0-9_]+"


def first_line_missing(excerpt, text):
    """The first line of the excerpt that the text does not have in its turn, or None."""
    text = "".join(line.strip() + "\n" for line in text.splitlines())
    pattern, groups = "^", {}
    for line in map(str.strip, excerpt.splitlines()):
        if line == "...":
            pattern += r"(?:.*\n)*?"
            continue
        for index, part in enumerate(re.split(rf"( ?\.\.\. ?|{NAME})", line)):
            if index % 2 == 0:
                pattern += re.escape(part)
            elif part.strip() == "...":
                pattern += ".*"
            elif part in groups:
                pattern += rf"(?P={groups[part]})\b"
            else:
                groups[part] = f"name{len(groups)}"
                pattern += rf"(?P<{groups[part]}>{part[0]}\w+)\b"
        pattern += r"\n"
        if not re.search(pattern, text, re.MULTILINE):
            return line
    return None


@pytest.mark.parametrize(
    "excerpt, missing",
    [
        ("%a = exp(%x) ...\n...\nreturn %b", None),
        ("%a = exp(%x) ...\nreturn %b", "return %b"),
        ("%a = exp(%x) ...\n...\nreturn %a", "return %a"),
        ("%a = exp(%x)", "%a = exp(%x)"),
        ("return %b\n...\n%a = exp(%x) ...", "%a = exp(%x) ..."),
    ],
)
def test_an_excerpt_keeps_to_lines_order_and_names(excerpt, missing):
    text = "  %1 = exp(%0) : f32\n  %12 = neg(%1) : f32\n  return %12\n"
    assert first_line_missing(excerpt, text) == missing


@pytest.mark.parametrize(
    "page",
    [
        "internals/architecture.md",
        "guide/python.md",
        "guide/exported.md",
        "guide/onnx.md",
        "guide/linalg.md",
    ],
)
def test_a_page_shows_what_happens(page, tmp_path, unsanitized):
    text = (ROOT / "docs" / page).read_text()
    printed, session, excerpts = "", "", []
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
        if kind == "python":
            heading, _, rest = block.partition("\n")
            if heading.startswith("# From "):
                excerpts.append((rest, (ROOT / heading.removeprefix("# From ")).read_text()))
            else:
                (tmp_path / heading.removeprefix("# ")).write_text(block)
        elif kind == "sh":
            printed = output_of("bash", "-eo", "pipefail", "-c", block, cwd=tmp_path)
        elif kind == "pycon":
            session += block + "\n"
        elif kind:
            excerpts.append((block, printed))

    assert excerpts or session
    for excerpt, whole in excerpts:
        line = first_line_missing(excerpt, whole)
        shown = re.sub(r"(?m)^(.{200}).+", r"\1", whole)
        assert line is None, f"{page} shows\n{line}\nwhich does not follow in\n{shown}"
    if session:
        (tmp_path / "session.txt").write_text(session)
        output_of(sys.executable, "-m", "doctest", "session.txt", cwd=tmp_path)
