"""Children that end with this process, even if it ends by `kill -9`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from comity.errors import ComityError

# Its input ends when we do. It steps out of the group, so as to clear up after the others.
_PROGRAM = """
import os, shutil, sys, time
sys.stdin.read()
group = os.getpgrp()
if os.fork() == 0:
    os.setsid()
    try:
        os.killpg(group, 9)
    except ProcessLookupError:
        pass
    for folder in sys.argv[1:]:
        time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
"""


def require_process_groups() -> None:
    if sys.platform == "win32":
        raise ComityError("a local broker and `comity up` need Linux or macOS; on Windows, use WSL")


@contextmanager
def watched_group(*temporary: Path) -> Iterator[int]:
    """A process group to start children in.

    If this process dies inside the block, they are killed and the `temporary` folders deleted.
    """
    command = [sys.executable, "-IS", "-c", _PROGRAM, *map(str, temporary)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as watchdog:
        try:
            yield watchdog.pid
        finally:
            watchdog.kill()
