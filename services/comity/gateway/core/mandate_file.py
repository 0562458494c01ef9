"""A token's mandate: as its owner writes it, and as it is stored with the token."""

from pathlib import Path
from typing import Any

import msgspec
from pydantic import Field

from comity.files.ambiguity import ambiguities
from comity.files.load import load_deal, load_playbook
from comity.files.read import read_document
from comity.mandates.count import Caps
from comity.mandates.mandate import Mandate
from comity_contracts.deal import Deal
from comity_contracts.model import Model, validate
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput, Problems


class StoredMandate(msgspec.Struct, frozen=True):
    """The deal and the playbook stay JSON until they are used."""

    deal: msgspec.Raw
    party: str
    playbook: msgspec.Raw
    counterparts: list[str] | None
    caps: Caps
    may_accept: bool = False
    """Without it, the holder binds nobody: it joins subject to approval, and the owner answers."""

    def __repr__(self) -> str:
        return f"StoredMandate(party={self.party!r}, caps={self.caps!r})"

    def scope(self) -> Mandate:
        deal = validate(Deal, msgspec.json.decode(self.deal))
        return Mandate(deal, self.party, self.counterparts)

    def public_part(self) -> dict[str, Any]:
        """As its file would have it, with the defaults written out and no playbook."""
        deal = msgspec.json.decode(self.deal)
        others = [party for party in deal["parties"] if party != self.party]
        return {
            "deal": deal,
            "party": self.party,
            "counterparts": self.counterparts or others,
            "deals": self.caps.deals or "any",
            "attempts": self.caps.attempts or "any",
            "may_accept": self.may_accept,
        }

    def sealed_playbook(self) -> Playbook:
        return validate(Playbook, msgspec.json.decode(self.playbook))


class _File(Model):
    deal: Any
    party: str
    playbook: Any
    counterparts: list[str] | None = Field(None, min_length=1)
    deals: str = "1"
    attempts: str = "1"
    may_accept: bool = False


def load_mandate(path: Path) -> StoredMandate:
    """Raises `BadInput` with everything that is wrong with it, and with the files that it names."""
    document, problems = read_document(path), Problems()
    with document.located():
        if isinstance(data := document.data, dict) and isinstance(data.get("counterparts"), str):
            data["counterparts"] = [data["counterparts"]]
        file = validate(_File, data)
    deal = playbook = None

    def source(field: str) -> Any:
        if not isinstance(part := getattr(file, field), str | dict):
            raise BadInput.at((), f"must be the {field} itself, or the path of a file that has it")
        return path.parent / part if isinstance(part, str) else part

    def require_clear(part: Deal | Playbook, deal: Deal | None) -> None:
        """A mapping is taken for a program's, but a person typed this one."""
        if found := list(ambiguities(part, deal, is_typed=True)):
            raise BadInput(found)

    with problems.caught("deal"):
        require_clear(deal := load_deal(source("deal")), None)
    with problems.caught("playbook"):
        require_clear(playbook := load_playbook(source("playbook"), deal), deal)
    with problems.caught():
        party = Mandate(deal, file.party, None).party or file.party
    with problems.caught():
        Mandate(None, None, file.counterparts)
    with problems.caught():
        caps = Caps.given(_cap(file.deals), _cap(file.attempts))
    if problems:
        here = document.refusal(each for each in problems if not each.source).problems
        raise BadInput([*here, *(each for each in problems if each.source)])
    assert deal is not None
    assert playbook is not None
    deal_json, playbook_json = (
        msgspec.Raw(msgspec.json.encode(each.as_data())) for each in (deal, playbook)
    )
    return StoredMandate(deal_json, party, playbook_json, file.counterparts, caps, file.may_accept)


def _cap(text: str) -> Any:
    """`Caps` refuses whatever is neither a number nor `any`."""
    return int(text) if text.isdecimal() and len(text) < 20 else text
