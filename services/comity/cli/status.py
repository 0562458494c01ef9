"""The command's exit statuses."""

from enum import IntEnum


class ExitStatus(IntEnum):
    DONE = 0
    FAILURE = 1
    BAD_INPUT = 2
    NO_DEAL = 3
    UNVERIFIED = 4
