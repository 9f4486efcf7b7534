"""The attributes that a `__setstate__` makes. Only the compiler's reader runs that."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from quench._archive import Archive
from quench._compiler import program
from quench._declarations import NONE, Declared
from quench._native import RunError

NOT_YET = "a __setstate__ makes it, so call a method first"


def listed_attributes(archive: Archive) -> dict[str, Any]:
    """Those that hold no tensor, by path, as `quench inspect` has them."""
    with tempfile.TemporaryDirectory(prefix="quench-") as folder:
        archive.write(path := Path(folder, "model.pt"), {})
        done = subprocess.run([program(), "inspect", "--json", path], capture_output=True)
    if not done.stdout:
        raise RunError(done.stderr.decode(errors="replace").replace(str(path), archive.name))
    return {each["name"]: each["value"] for each in json.loads(done.stdout)["attributes"]}


def from_json(value: Any, declared: Declared) -> Any:
    """Raises TypeError for a type whose values JSON does not tell apart."""
    items = declared.items
    match declared.name:
        case "None" | "bool" | "int" | "str":
            return value
        case "float":
            return float(value)
        case "Union" if items[1:] == (NONE,):
            return None if value is None else from_json(value, items[0])
        case "List":
            return [from_json(item, items[0]) for item in value]
        case "Tuple":
            return tuple(map(from_json, value, items))
        case "Dict":
            return {from_json(key, items[0]): from_json(item, items[1]) for key, item in value}
    raise TypeError(NOT_YET)
