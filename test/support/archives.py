"""Makes archives that are damaged, or look as if they were saved elsewhere."""

import io
import zipfile

from harness import script


def rewritten(program, path, changes):
    """Saves the program with these replacements in the entries whose names end so.

    An entry whose replacements are None is left out. The checksums are right.
    """
    source = zipfile.ZipFile(io.BytesIO(script(program).save_to_buffer()))
    unused = {old for pairs in changes.values() for old in pairs or ()}
    left_out = ".debug_pkl", *(ending for ending, pairs in changes.items() if pairs is None)
    with zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            if name.endswith(left_out):
                continue
            data = source.read(name)
            for ending, pairs in changes.items():
                for old, new in pairs.items() if name.endswith(ending) else ():
                    unused -= {old} if old in data else set()
                    data = data.replace(old, new)
            target.writestr(name, data)
    assert not unused
    return path
