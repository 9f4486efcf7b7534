"""Writes a mapping of weights to a file that the `quench` program reads."""

import os
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def weights_file(weights: Any, folder: Path) -> Path:
    """Raises TypeError for what is neither a path nor a mapping from names to arrays."""
    if isinstance(weights, str | os.PathLike):
        return Path(weights)
    if not isinstance(weights, Mapping):
        raise TypeError(f"expected a path or a state dict, not a {type(weights).__name__}")
    import numpy

    path = folder / "weights"
    torch = sys.modules.get("torch")
    tensors, arrays = {}, {}
    for name, value in weights.items():
        if torch is not None and isinstance(value, torch.Tensor):
            tensors[str(name)] = value.detach().cpu().resolve_conj().resolve_neg()
        elif (array := numpy.asarray(value)).dtype.kind in "biufc":
            arrays[str(name)] = array
        else:
            raise TypeError(f"{name} is a {type(value).__name__}, and no tensor or number")
    if torch is not None and tensors:  # NumPy has no bf16, and would not keep shared memory.
        torch.save(tensors | {k: torch.from_numpy(v.copy()) for k, v in arrays.items()}, path)
        return path
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                numpy.save(file, array)
    return path
