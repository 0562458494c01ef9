"""What became of each candidate in a tender. It is for the operator's eyes alone."""

from dataclasses import dataclass

from comity_contracts.commands import Decline, RejectDraft, Withdrawal
from comity_contracts.journal import Deadline
from comity_contracts.outcome import Reason
from comity_engine.journal.story import Story
from comity_engine.negotiation.award import blocked_clauses
from comity_engine.negotiation.commands import PointDrafted
from comity_engine.points.playbook import PointPlaybook
from comity_engine.views.conflict import conflict_among


@dataclass(slots=True, repr=False)
class CandidateSight:
    name: str
    has_joined: bool
    is_bound: bool
    bid: float | None
    had_award: bool
    """Whether it had one, and gave it up."""
    reason: Reason | None
    """Why it gave up its award, or else why it has no bid. Unset while that is open."""
    blocked: list[int]
    """The clauses on which its limits and the awarding party's leave no point."""


def candidates_ranked(story: Story) -> list[CandidateSight]:
    """Those that gave up an award, then the bids from the highest, then the rest."""
    machine, tender, bids = story.machine, story.machine.tender, dict[str, float]()
    assert tender
    for step in story.steps:
        if isinstance(step.command, PointDrafted):
            bids |= step.command.outcome.bids or {}
    left, ranked = reasons_for_leaving(story), []
    are_bids_final = tender.bids is not None and (story.outcome is None or story.outcome.proven)
    for name in dict.fromkeys([*bids, *tender.names]):
        joined, reason, blocked = tender.joined.get(name), left.get(name), list[int]()
        if joined and tender.bids is not None and not reason and name not in bids:
            both = {tender.awarding: machine.joined[tender.awarding], tender.party: joined.playbook}
            blocked = blocked_clauses(list(both.values()))
            reason = "limits" if blocked else _why_no_terms(story, both, are_bids_final)
        is_bound, had_award = bool(joined and not joined.approval), name in tender.earlier_awards
        ranked.append(
            CandidateSight(name, bool(joined), is_bound, bids.get(name), had_award, reason, blocked)
        )
    return ranked


def _why_no_terms(story: Story, both: dict[int, PointPlaybook], is_proven: bool) -> Reason:
    if conflict_among(story.machine.deal, both):
        return "requirements"
    return "walk_away" if is_proven else "failed"


def reasons_for_leaving(story: Story) -> dict[str, Reason]:
    """By candidate that is out, or did not join in time."""
    tender, reasons, winner = story.machine.tender, dict[str, Reason](), None
    assert tender
    for step in story.steps:
        match step.command:
            case Decline(candidate=str(name)):
                reasons[name] = "declined"
            case Withdrawal(candidate=str(name)):
                reasons[name] = "withdrawn"
            case RejectDraft(candidate=str(name)):
                reasons[name] = "rejected"
            case PointDrafted(outcome):
                winner = outcome.winner or winner
            case Deadline() if winner is None:
                reasons |= dict.fromkeys(tender.yet_to_join(), "timeout")
            case Deadline() if winner in tender.earlier_awards:
                reasons[winner] = "timeout"
    return reasons
