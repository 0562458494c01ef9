"""Writing a log. It holds sealed playbooks, so it is for its owner's eyes alone."""

import os
import stat
from contextlib import suppress
from os import PathLike
from typing import Self

from comity.files.document import refusal, writing
from comity_contracts.problems import visible
from comity_engine import Story

_OWNER_ONLY = 0o600


class LogWriter:
    """Creates its file at once, so that a path that will not do is refused before any work."""

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        overwrite: bool = False,
        way_out: str = "replace it with --overwrite",
    ) -> None:
        self._path = os.fspath(path)
        self._is_new_and_empty = not os.path.lexists(path)
        with writing(self._path, is_first_try=True):
            try:
                self._file = open(path, "wb" if overwrite else "xb", opener=_open_privately)  # noqa: SIM115
            except FileExistsError:
                cause = f"exists already; give the log another name, or {way_out}"
                raise refusal(visible(self._path), None, cause) from None

    def write(self, story: Story) -> None:
        """A story's recorded lines as they are, or else its journal under a fresh salt."""
        lines = story.recorded_lines or story.journal(os.urandom(16).hex())
        with writing(self._path):
            self._file.write(b"\n".join([*lines, b""]))
            self._file.flush()  # what has been reported is in the log, even if the run is killed
        self._is_new_and_empty = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A run that had no result must not stand in the way of the next try."""
        try:
            with writing(self._path):
                self._file.close()
        finally:
            if self._is_new_and_empty:
                with suppress(OSError):
                    os.unlink(self._path)  # noqa: PTH108


def _open_privately(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, _OWNER_ONLY)
    # An overwritten file keeps its old mode otherwise. A pipe or a device is not ours to change.
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.chmod(path, _OWNER_ONLY)  # noqa: PTH101
    return descriptor
