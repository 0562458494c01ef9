"""A length of time on the command line, such as `90m`, `12h` or `30d`."""

import re

import click

from comity_contracts.problems import quoted

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


class _Duration(click.ParamType):
    name = "duration"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not (found := re.fullmatch(r"([1-9][0-9]{0,8})([smhd])", value)):
            way_out = "give a whole number from 1 and then s, m, h or d, as in 90m or 3d"
            self.fail(f"{quoted(value)} is not a duration; {way_out}", param, ctx)
        return int(found[1]) * _SECONDS_IN[found[2]]


DURATION = _Duration()
"""Gives seconds. A default is written as a user would type it."""
