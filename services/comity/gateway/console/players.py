"""Who takes part in a negotiation, as a page names them."""

from comity.gateway.core.index import UNAWARDED
from comity.gateway.core.shapes import Detail, Summary
from comity.report.sentences import counted, short_name
from comity_contracts.names import GUEST, is_guest


def unprefixed(player: str) -> str:
    return player.removeprefix(GUEST)


def player_name(player: str) -> str:
    return short_name(unprefixed(player))


def is_candidate(negotiation: Summary) -> bool:
    """Only a candidate is told of no candidates."""
    return bool(negotiation.tender and negotiation.party and not negotiation.candidates)


def is_out(detail: Detail) -> bool:
    """A candidate's tender stays open until its close, even if the candidate is no longer in it."""
    if not is_candidate(detail) or detail.status != "open" or detail.owes:
        return False
    has_given_up = bool(detail.drafts) and detail.drafts[-1].answer in ("reject", None)
    return bool(detail.left) or detail.approval is None or has_given_up


def candidates(negotiation: Summary) -> list[str]:
    return [player_name(each) for all in (negotiation.candidates or {}).values() for each in all]


def players(negotiation: Summary) -> dict[str, str]:
    """By party. A tender's candidates are counted, until one has the award."""
    unawarded = counted(len(candidates(negotiation)), "candidate")
    return {
        party: unawarded if player == UNAWARDED else player_name(player)
        for party, player in negotiation.agents.items()
    }


def campaign_of(negotiation: Summary) -> str | None:
    is_between_guests = all(map(is_guest, negotiation.agents.values()))
    return negotiation.metadata.get("campaign") if is_between_guests else None
