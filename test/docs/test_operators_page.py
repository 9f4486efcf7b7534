"""The list of operators in the manual is the library's."""

import sys

from commands import ROOT, output_of


def test_the_page_is_what_its_generator_prints():
    printed = output_of(sys.executable, ROOT / "utils/list_operators.py")
    assert printed == (ROOT / "docs/reference/operators.md").read_text()
