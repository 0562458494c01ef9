"""A tender in sentences: what it means for a party, and for the operator its bids."""

from comity.report.sentences import counted, listed, short_name
from comity.report.views import BidView, TenderView
from comity.report.wording import Wording
from comity_contracts.numbers import number_text
from comity_engine import CandidateSight, Sight, Story, candidates_ranked

BID = (
    "A bid is the highest satisfaction that the awarding party can have with a candidate, within "
    "the limits, requirements and walk-aways of both."
)
_LEFT = {"declined": "declined", "withdrawn": "withdrew", "timeout": "did not join in time"}
_NO_TERMS = {
    "requirements": "no terms meet the requirements of both sides",
    "walk_away": "no terms reach the walk-aways of both sides",
    "failed": "the search found no terms that both sides accept",
}
GAVE_UP = {
    "rejected": "rejected the draft",
    "withdrawn": "withdrew",
    "timeout": "did not answer the draft in time",
}


def tender_view(sight: Sight) -> TenderView | None:
    if (tender := sight.tender) is None:
        return None
    return TenderView(
        party=sight.names[tender.party],
        awarding=sight.names[1 - tender.party],
        candidate=tender.candidate,
        winner=sight.result.winner if sight.result else None,
        bids=tender.bids,
    )


def reader_name(sight: Sight) -> str | None:
    return (sight.tender and sight.tender.candidate) or sight.reader


def how_it_was_awarded(sight: Sight) -> str:
    """For a party to the agreement."""
    assert sight.tender
    if sight.tender.candidate:
        return (
            "This was a tender, so there were no rounds. It goes to the candidate with which the "
            "awarding party can be most satisfied, on terms that are no worse for that party than "
            "the best other bid that counts, if there is one."
        )
    return (
        "This was a tender, so there were no rounds. It went to the candidate with which you can "
        "be most satisfied, of those that were still in. The terms are no worse for you than the "
        "best other bid, if there is one; but against a winner that was bound by joining, only "
        "bids that were also bound count. The bids are sealed."
    )


def bid_views(story: Story) -> tuple[list[BidView], list[str]]:
    """Every candidate in its rank, and sentences on the award."""
    tender = story.machine.tender
    if tender is None:
        return [], []
    ranked = candidates_ranked(story)
    still_in = [each for each in ranked if each.bid is not None and not each.had_award]
    notes: dict[str, str] = {}
    sentences = [
        f"{short_name(each.name)} had the award, and gave it up: it {GAVE_UP[str(each.reason)]}."
        for each in ranked
        if each.had_award
    ]
    if tender.winner:
        notes, floor = _award(story, *still_in)
        sentences += floor
    views = [
        BidView(each.name, each.bid, notes.get(each.name) or _note(story, each)) for each in ranked
    ]
    return views, sentences


def _award(
    story: Story, winner: CandidateSight, *others: CandidateSight
) -> tuple[dict[str, str], list[str]]:
    """Notes by candidate, and sentences."""
    machine, tender = story.machine, story.machine.tender
    assert tender
    awarding = short_name(machine.deal.parties.names[tender.awarding])
    own = machine.joined[tender.awarding].walk_away or 0
    has = "won" if story.outcome and story.outcome.terms else "had the award"
    notes = {winner.name: has if story.outcome else "has the award"}
    left = " of those that were still in" if tender.earlier_awards else ""
    party = short_name(machine.deal.parties.names[tender.party])
    sentences = [f"{short_name(winner.name)} made the highest bid{left}, and so plays {party}."]
    if others and others[0].bid == winner.bid:
        sentences.append("Among equal bids, the first candidate to have joined wins.")
    rivals = [each for each in others if each.is_bound or not winner.is_bound]
    if passed_over := [each.name for each in others if winner.is_bound and not each.is_bound]:
        notes |= dict.fromkeys(passed_over, "subject to approval, so it sets no floor")
        sentences.append(
            "It was bound by joining, so only bids that were also bound count for the floor."
        )
    if rivals and (bid := rivals[0].bid or 0) > own:
        notes[rivals[0].name] = "set the floor"
        was = f", from its walk-away of {number_text(own)}" if own else ""
        setter = short_name(rivals[0].name)
        sentences.append(
            f"The bid of {setter} raised the floor of {awarding} to {bid:.2f}{was}: the terms "
            "could give it no less."
        )
    else:
        sentences.append(f"No other bid raised the floor of {awarding}.")
    return notes, sentences


def _note(story: Story, candidate: CandidateSight) -> str:
    reason = candidate.reason
    if candidate.had_award:
        return f"gave up the award: {GAVE_UP[str(reason)]}"
    if candidate.blocked:
        labels = [short_name(Wording.of(story, clause).label) for clause in candidate.blocked]
        return f"no bid: the limits do not meet on {listed(labels)}"
    if reason:
        return f"no bid: {(_LEFT | _NO_TERMS)[reason]}"
    if candidate.bid is not None:
        return ""
    if story.outcome is None:
        return "has joined" if candidate.has_joined else "has not joined"
    return "joined; no bids were worked out" if candidate.has_joined else "had not joined"


def award_in_brief(tender: TenderView) -> str:
    """Completes "Agreed by A and B …"."""
    bids = f" with {counted(tender.bids, 'bid')}," if tender.bids else ""
    return f"in a tender{bids} won by {short_name(str(tender.winner))}"
