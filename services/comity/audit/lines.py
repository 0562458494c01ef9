"""The lines of a log or of a list of agreements, as bytes and however the file was saved."""

import json
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from functools import partial
from io import BufferedReader, RawIOBase, TextIOWrapper
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

from comity.files.document import refusal
from comity_contracts.problems import visible

LineSource = str | PathLike[str] | IO[Any]

MAX_LINE_CHARACTERS = 200_000_000
"""Far above the largest entry of a deal within the limits."""


def source_name(source: LineSource) -> str:
    if isinstance(source, str | PathLike):
        return visible(os.fspath(source))
    return str(getattr(source, "name", "<stream>"))


def numbered_lines(
    source: LineSource, *, progress: bool = False
) -> Generator[tuple[int, bytes], None, None]:
    """Each line that is not blank, bare and in UTF-8, with its number as editors count."""
    try:
        with ExitStack() as stack:
            text, size = _opened(source, stack)
            lines: Iterator[str] = iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), "")
            if progress:
                lines = _with_progress(lines, size, stack)
            for number, line in enumerate(lines, 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    cause = f"is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
                    raise refusal(source_name(source), number, cause)
                # Files that were joined keep their byte-order marks.
                if bare := line.strip("\ufeff \t\r\n"):
                    yield number, bare.encode(errors="surrogateescape")
    except OSError as error:
        raise refusal(source_name(source), None, f"cannot be read: {error.strerror}") from None


def _opened(source: LineSource, stack: ExitStack) -> tuple[IO[str], int | None]:
    """The text, and its size if that is known. A caller's stream stays open."""
    if isinstance(source, str | PathLike):
        file = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
        size = os.fstat(file.fileno()).st_size
    elif isinstance(source.read(0), str):
        return source, None
    else:
        file, size = BufferedReader(cast(RawIOBase, source)), None
        stack.callback(file.detach)
    encoding = json.detect_encoding(file.peek(4)[:4])
    # Broken bytes are damage to their own line, and no reason to stop reading.
    text = TextIOWrapper(file, encoding, "surrogateescape" if "8" in encoding else "replace")
    stack.callback(text.detach)
    return text, size


def _with_progress(lines: Iterator[str], size: int | None, stack: ExitStack) -> Iterator[str]:
    from tqdm import tqdm

    # Where nobody watches, as in a job's log, a sign of life now and then is enough.
    seconds = 0.5 if sys.stderr.isatty() else 10
    bar = tqdm(
        desc="replaying",
        total=size or None,
        unit="B",
        unit_scale=True,
        leave=False,
        delay=seconds,
        mininterval=seconds,
    )
    stack.callback(bar.close)
    for line in lines:
        bar.update(len(line))
        yield line
