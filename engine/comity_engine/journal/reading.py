"""Reading an entry, in any version of the journal. No other file takes a line apart."""

from decimal import Decimal
from typing import Annotated, Any, Self

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError
from msgspec.json import Decoder, decode

from comity_contracts.deal import APPROVAL_TIMEOUT
from comity_contracts.journal import Command, Recorded
from comity_contracts.model import by_type, validate
from comity_contracts.outcome import Phase
from comity_contracts.problems import BadInput
from comity_contracts.versions import JOURNAL_VERSION, require_readable
from comity_engine.journal.writing import entry_hash, opening_id
from comity_engine.negotiation.resolution import RecordedResult

_COMMANDS: dict[str, type[Command]] = by_type(Recorded)
_YEAR_10000_MS = 253_402_300_800_000
_UNREADABLE = DecodeError, UnicodeDecodeError, RecursionError


class _Line(Struct, kw_only=True):
    version: Annotated[int, Meta(ge=1, le=JOURNAL_VERSION)]
    negotiation: str
    number: int
    previous: str | None
    at: Annotated[int, Meta(ge=0, lt=_YEAR_10000_MS)]
    hash: str = ""
    """Of the line, which does not hold it."""

    @classmethod
    def read(cls, line: bytes) -> Self:
        """Raises `BadInput` or `NewerVersion`."""
        try:
            entry = decode(line, type=cls)
        except _UNREADABLE as error:
            if isinstance(data := json_value(line), dict):
                require_readable("the journal", data.get("version"), JOURNAL_VERSION)
            if isinstance(error, ValidationError):
                raise BadInput.at((), f"is not a journal entry: {error}") from None
            raise BadInput.at((), f"is not one whole JSON object in UTF-8: {error}") from None
        entry.hash = entry_hash(line)
        return entry


class RawEntry(_Line, kw_only=True):
    """An entry to apply. Its command and decision are still the bytes that were written."""

    command: Raw
    decision: Raw = Raw(b"null")


class DealOutline(Struct):
    class Settings(Struct):
        join_timeout: Decimal
        round_timeout: Decimal
        approval_timeout: Decimal = APPROVAL_TIMEOUT
        signatures: bool = False

    settings: Settings
    title: str | None = None


class CommandOutline(Struct):
    type: str
    party: str | None = None
    candidate: str | None = None
    candidates: dict[str, dict[str, str]] = {}
    joins: list[str] = []
    strategy: str | None = None
    playbook: Any = None
    approval: bool | None = None
    secret_digest: str | None = None
    nonce: str | None = None
    offers: Any = None
    draft: int | None = None
    reopen: list[str] | None = None
    signature: str | None = None
    seconds: int = 0
    id: str | None = None
    opener: str | None = None
    deal: DealOutline | None = None
    agents: dict[str, str] = {}
    metadata: dict[str, str] = {}


class DecisionOutline(Struct):
    class Asked(Struct):
        party: str

    type: str
    round: int = 0
    asks: list[Asked] = []
    outcome: dict[str, Any] = {}
    number: int = 0
    """Of a draft, as are the rest."""
    repeats: int | None = None
    terms: dict[str, str] = {}
    asked: list[str] = []
    winner: str | None = None
    total: int | None = None

    @property
    def phase(self) -> Phase:
        """The one that it leads to."""
        if self.type == "draft":
            return "approving"
        return "rounds" if self.round else "closed" if self.outcome else "resolving"


class Outline(_Line, kw_only=True):
    """What an entry says, for a reader that lists or selects negotiations and runs no rule."""

    command: CommandOutline
    decision: DecisionOutline | None

    @property
    def opening(self) -> str:
        """Of a first entry."""
        return opening_id(self.hash)


_read_parts = Decoder(dict[str, Raw]).decode


def read_opening(entry: RawEntry) -> tuple[dict[str, Any], bytes]:
    """The first entry's command, and apart from it the deal, which many openings share."""
    try:
        parts = _read_parts(entry.command)
    except _UNREADABLE:
        parts = {}
    data = {name: json_value(part) for name, part in parts.items() if name != "deal"}
    if data.get("type") != "open" or "deal" not in parts:
        raise BadInput.at((), "a negotiation's first entry must be `open`, with a deal")
    return data, bytes(parts["deal"])


def read_command(entry: RawEntry) -> Command:
    """That of any later entry. Raises `BadInput`."""
    data = json_value(entry.command)
    kind = data.get("type") if isinstance(data, dict) else None
    if not isinstance(kind, str) or kind not in _COMMANDS:
        raise BadInput.at(("type",), f"must be one of {', '.join(_COMMANDS)}")
    return validate(_COMMANDS[kind], data)


def read_result(part: Raw) -> RecordedResult:
    """That in a last entry's decision, or in the resolver's command for a draft."""
    match json_value(part):
        case {
            "outcome": {"proven": False, "terms": dict(terms), "clauses": list(clauses)} as outcome
        }:
            causes = [(c.get("rule"), c.get("flipped_to")) for c in clauses if isinstance(c, dict)]
            bids = outcome["bids"] if isinstance(outcome.get("bids"), dict) else {}
            return RecordedResult(
                False, {id: str(term) for id, term in terms.items()}, causes, bids
            )
    return RecordedResult(True, {}, [])


def json_value(text: bytes | Raw) -> Any:
    """None unless the text is JSON."""
    try:
        return decode(text)
    except _UNREADABLE:
        return None
