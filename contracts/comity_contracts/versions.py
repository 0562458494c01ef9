"""The newest version of each format. Each changes by itself, and all older ones stay readable.

The rules have versions too, in `comity_engine.rules.versions`.
"""

from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from comity_contracts.numbers import Exact
from comity_contracts.problems import ComityError, printable

FILE_VERSION = 1
"""Deals, playbooks and scenarios, also inside a message or an entry."""
WIRE_VERSION = 1
"""What agents, openers and readers of agreements send and get."""
HANDOVER_VERSION = 2
"""What the coordinator and the resolver send each other."""
STATE_VERSION = 2
JOURNAL_VERSION = 2
CERTIFICATE_VERSION = 1


class NewerVersion(ComityError):
    """A later release wrote this. Nothing is wrong with it, so it must not be passed over."""


def require_readable(what: str, version: object, newest: int) -> None:
    if isinstance(version, int) and version > newest:
        raise NewerVersion(f"version {printable(str(version))} of {what} {_too_new(newest)}")


def _too_new(newest: int) -> str:
    return f"is newer than version {newest}, which this release reads; upgrade comity"


def _up_to(newest: int, version: int) -> int:
    if version > newest:
        raise ValueError(_too_new(newest))
    return version


_Version = Annotated[int, Exact(1, whole=True), Field(description="The version of the format.")]
FileVersion = Annotated[_Version, AfterValidator(partial(_up_to, FILE_VERSION))]
WireVersion = Annotated[_Version, AfterValidator(partial(_up_to, WIRE_VERSION))]
CertificateVersion = Annotated[_Version, AfterValidator(partial(_up_to, CERTIFICATE_VERSION))]
HandoverVersion = Annotated[_Version, AfterValidator(partial(_up_to, HANDOVER_VERSION))]
