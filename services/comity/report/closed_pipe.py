"""Printing while a file is being written, which a reader such as `head` must not cut short."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def carrying_on() -> Iterator[None]:
    """If the pipe closes, the rest of the block is skipped, and later output is dropped."""
    try:
        yield
    except BrokenPipeError:
        for stream in sys.stdout, sys.stderr:
            try:
                stream.flush()
            except BrokenPipeError:  # or Python would try again at exit, and complain
                with Path(os.devnull).open("wb") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())
