"""A long compilation shows its progress where someone watches. A FIFO makes it long."""

import os
import pty
import re
import subprocess
import sys

import pytest
import torch

from harness import script

COMMAND = "quench compile model.pt -o model.so --input f32[N] --ops ops.py".split()
PROGRAM = "import quench; quench.compile('model.pt', ['f32[N]'], ops='ops.py')"
NOTEBOOK = "import sys; sys.modules['ipykernel'] = sys; sys.stderr = open(2, 'w');"


def start(folder, command, stderr):
    folder.mkdir(exist_ok=True)
    script(torch.nn.ReLU()).save(folder / "model.pt")
    os.mkfifo(folder / "ops.py")
    return subprocess.Popen(command, cwd=folder, stderr=stderr, env=os.environ | {"TERM": "xterm"})


def read_until(screen, pattern):
    shown = ""
    while not re.search(pattern, shown):
        assert (more := os.read(screen, 1024)), shown
        shown += more.decode()
    return shown


@pytest.mark.parametrize(
    ("command", "connect"),
    [
        (COMMAND, pty.openpty),
        ([sys.executable, "-c", PROGRAM], pty.openpty),
        ([sys.executable, "-c", NOTEBOOK + PROGRAM], os.pipe),
    ],
    ids=["command", "python", "notebook"],
)
def test_it_ticks_within_a_step_and_leaves_logs_clean(command, connect, tmp_path, unsanitized):
    logged = start(
        tmp_path / "log", [*command[:2], PROGRAM] if "-c" in command else command, subprocess.PIPE
    )
    screen, theirs = connect()
    with open(tmp_path / "log" / "ops.py", "w"):  # Now it is older than the one that is watched.
        watched = start(tmp_path, command, theirs)
        with open(tmp_path / "ops.py", "w"):
            shown = read_until(screen, r"(\rquench: reading the model \(\d+ s\)){2}")
    assert watched.wait() == 0 and logged.communicate()[1] == b""
    os.write(theirs, b"end")
    shown += read_until(screen, "end$")
    seconds = list(map(int, re.findall(r"\((\d+) s\)", shown)))
    assert 2 <= seconds[0] < seconds[1]
    assert re.fullmatch(r"(\rquench: [^\r\n]+|\r +\r)+(?<= \r)end", shown)
