"""The compiler's table of services against the runtime's definitions."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def test_the_table_lists_the_services_of_the_runtime():
    table = (ROOT / "dialects/rt/IR/Services.cpp").read_text()
    listed = re.findall(r'\{"(\w+)", \d', table)
    defined = {
        name
        for source in (ROOT / "lib/Runtime").rglob("*.cpp")
        for name in re.findall(r"QUENCH_SERVICE\((\w+)\)", source.read_text())
    }
    assert sorted(listed) == sorted(defined | {"constant_data"})
