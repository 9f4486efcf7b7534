"""Serves a folder on this machine, and drives a headless Chromium over its DevTools pipe."""

import base64
import contextlib
import functools
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, Any

PROGRAM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
SECONDS_PER_STEP = 120


class Page:
    def __init__(self, commands: IO[bytes], replies: IO[bytes]) -> None:
        self._commands, self._replies = commands, replies
        self._count, self._unread = 0, b""
        self._session: dict[str, str] = {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        self.send("Page.enable")

    def send(self, method: str, **parameters: Any) -> Any:
        self._count += 1
        message = {"id": self._count, "method": method, "params": parameters, **self._session}
        self._commands.write(json.dumps(message).encode() + b"\0")
        reply = self._await("id", self._count)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def visit(self, url: str) -> None:
        self.send("Page.navigate", url=url)
        self._await("method", "Page.loadEventFired")

    def evaluate(self, expression: str) -> Any:
        """Waits for the expression if it is a promise."""
        reply = self.send(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["exceptionDetails"]["exception"]["description"])
        return reply["result"].get("value")

    def choose_file(self, selector: str, path: Path) -> None:
        found = self.send("Runtime.evaluate", expression=f"document.querySelector({selector!r})")
        self.send("DOM.setFileInputFiles", files=[str(path)], objectId=found["result"]["objectId"])

    def screenshot(self) -> bytes:
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    def _await(self, key: str, value: Any) -> Any:
        while True:
            while b"\0" not in self._unread:
                ready = select.select([self._replies], [], [], SECONDS_PER_STEP)[0]
                if not (more := self._replies.read(1 << 20) if ready else None):
                    raise RuntimeError("Chromium has stopped answering")
                self._unread += more
            text, _, self._unread = self._unread.partition(b"\0")
            if (message := json.loads(text)).get(key) == value:
                return message


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: Any) -> None:
        pass


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[Page]:
    """The folder's index.html."""
    if PROGRAM is None:
        raise RuntimeError("Chromium is not installed")
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=str(folder)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            "--disable-gpu",
        ]
        flags += ["--no-proxy-server", "--disable-background-networking", "--window-size=1000,660"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium has none for root.
        # The pipe is descriptors 3 and 4.
        command = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1',
            "sh",
            PROGRAM,
            *flags,
        ]
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        ) as browser:
            try:
                assert browser.stdin and browser.stdout
                page = Page(browser.stdin, browser.stdout)
                page.visit(f"http://127.0.0.1:{server.server_port}/")
                yield page
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()
