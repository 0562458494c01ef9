"""Reading one line of a log, no further than verifying it needs."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError
from msgspec.json import Decoder, decode

from comity.audit.damage import Damage, Damaged, shown
from comity_contracts.commands import Decline, Join, Propose, Withdraw
from comity_contracts.deal import Deal
from comity_contracts.journal import BargainingCommand, Deadline, Fail, Opened, Resolve
from comity_contracts.model import VERSION, validate
from comity_contracts.problems import BadInput, printable
from comity_engine.points.deal import PointDeal, point_deal

_YEAR_10000_MS = 253_402_300_800_000

Command = BargainingCommand | Resolve

_COMMANDS: dict[str, type[Command]] = {
    "join": Join,
    "decline": Decline,
    "propose": Propose,
    "withdraw": Withdraw,
    "deadline": Deadline,
    "fail": Fail,
    "resolve": Resolve,
}


class RawEntry(Struct, gc=False):
    """An `Entry` with its command still in bytes. Its decision is compared, and never read."""

    version: Annotated[int, Meta(ge=1, le=VERSION)]
    negotiation: str
    number: int
    previous: str | None
    at: Annotated[int, Meta(ge=0, lt=_YEAR_10000_MS)]
    command: Raw


_read_entry = Decoder(RawEntry).decode
_read_parts = Decoder(dict[str, Raw]).decode
_entry_start = re.compile(rb'\{"version":1,"negotiation":("(?:[^"\\]|\\.){1,1000}")').match
_UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)


def read_entry(line: bytes, place: int) -> RawEntry:
    """Raises `Damaged`."""
    try:
        return _read_entry(line)
    except _UNREADABLE as error:
        raise Damaged(_unreadable(line, place, error)) from None


def read_deal(text: bytes) -> tuple[Deal, PointDeal]:
    """Raises `BadInput`."""
    try:
        deal = validate(Deal, json_value(text))
        return deal, point_deal(deal)
    except BadInput as error:
        raise BadInput(error.under("deal")) from None


def read_opening(
    entry: RawEntry, deals: Callable[[bytes], tuple[Deal, PointDeal]]
) -> tuple[Opened, PointDeal]:
    """`deals` is `read_deal` behind a cache. Raises `BadInput`."""
    try:
        parts = _read_parts(entry.command)
    except _UNREADABLE:
        parts = {}
    data = {name: json_value(part) for name, part in parts.items() if name != "deal"}
    if data.get("type") != "open" or "deal" not in parts:
        raise BadInput.at((), "a negotiation's first entry must be `open`, with a deal")
    data["deal"], points = deals(bytes(parts["deal"]))
    return validate(Opened, data), points


def read_command(entry: RawEntry) -> Command:
    """Of any entry but the first. Raises `BadInput`."""
    data = json_value(entry.command)
    kind = data.get("type") if isinstance(data, dict) else None
    if not isinstance(kind, str) or kind not in _COMMANDS:
        raise BadInput.at(("type",), f"must be one of {', '.join(_COMMANDS)}")
    return validate(_COMMANDS[kind], data)


def json_value(text: bytes | Raw) -> Any:
    """None unless the text is JSON."""
    try:
        return decode(text)
    except _UNREADABLE:
        return None


def _unreadable(line: bytes, place: int, error: Exception) -> Damage:
    data = json_value(line)
    fields = data if isinstance(data, dict) else {}
    version, negotiation = fields.get("version"), fields.get("negotiation")
    if start := _entry_start(line):  # a line that was cut short may still tell whose it is
        negotiation = json_value(start[1])
    if isinstance(version, int) and version > VERSION:
        cause = (
            f"is in version {printable(str(version))} of the format, which is newer than "
            f"version {VERSION} that this release reads; upgrade comity"
        )
    elif isinstance(error, ValidationError):
        cause = f"is not a journal entry: {error}"
    else:
        cause = f"is not one whole JSON object in UTF-8: {error}"
    says = shown(line[:2000].decode(errors="replace"))
    return Damage(place, negotiation if isinstance(negotiation, str) else None, cause, says=says)
