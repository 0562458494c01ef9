"""A replay as text for a terminal."""

from collections.abc import Iterator, Sequence

from click import style

from comity.audit.findings import Finding
from comity.audit.results import UNPROVEN_CHECK, Difference, Replay, Replayed
from comity.audit.state import Offer, State
from comity.report.consent import KINDS, ONLY_SIGNATURES
from comity.report.sentences import ask_reason, counted, listed, older_rules
from comity.report.terminal import explanation, paragraph, section, table
from comity.report.wording import Wording
from comity_contracts.problems import quoted
from comity_engine import Reader, Story, WhatIf

_MOST_PROBLEMS = 20
_MOST_ROWS = 20


def account(result: Replay) -> Iterator[str]:
    """One negotiation in full, or many in sum. Only what is verified is told."""
    only = result.first if result.verdicts.total() == 1 else None
    if not result.endings:
        return
    if only is None:
        rows = ((_ending(ending), f"{count:,}") for ending, count in result.endings.most_common())
        yield style("Outcomes" if result.ok else "Outcomes of the verified negotiations", bold=True)
        yield from table(rows)
        yield from section("Consent of the parties to those agreements", _consents(result))
        if result.difference.decided:
            yield from section("What if", _differences(result.difference))
    elif only.what_if and only.story:
        yield style("What if", bold=True)
        yield from _comparison(only.story, only.what_if)
    elif only.story:
        yield from explanation(Reader().sight(only.story))
    yield ""
    yield from _rules(result)


def _consents(result: Replay) -> Iterator[str]:
    if result.consents:
        yield from table((kind, f"{result.consents[how]:,}") for how, kind in KINDS.items())
        yield from paragraph(ONLY_SIGNATURES)


def _rules(result: Replay) -> Iterator[str]:
    """A what-if keeps them, so it may differ from a new run with the same change."""
    versions = [
        f"version {version}" + f" ({counted(count, 'negotiation')})" * (len(result.rules) > 1)
        for version, count in sorted(result.rules.items())
    ]
    too = ", and so is the what-if" * bool(result.difference.decided)
    yield from paragraph(f"Decided by {listed(versions)} of the rules{too}.", 0)
    for version in sorted(result.rules) if too else ():
        yield from paragraph(older_rules(version) or "", 0)


def verdict(result: Replay, log: str, agreements: str | None) -> Iterator[str]:
    """What is wrong, if anything, and then the counts."""
    for finding in result.problems[:_MOST_PROBLEMS]:
        yield from _problem(finding, agreements or log if finding.verdict == "missing" else log)
    counts = result.verdicts
    if (more := counts.total() - counts["verified"] - _MOST_PROBLEMS) > 0:
        yield f"and {more:,} more, which --json lists"
    if result.unproven:
        yield from paragraph(
            f"Not proven: {counted(result.unproven, 'result')}. {UNPROVEN_CHECK}", 0
        )
    if result.ok and result.consents:
        signed, parties = result.consents["signed"], result.consents.total()
        yield f"A verified record is not consent: {signed:,} of {parties:,} parties signed."
    if not counts:
        yield style("Not verified:", fg="red", bold=True) + " the log holds no negotiation."
    elif counts.keys() == {"verified"}:
        proof = "every chain is whole, and every decision follows the rules"
        if agreements:
            proof = "every chain is whole, follows the rules and ends in its published hash"
        count = counted(counts.total(), "negotiation")
        yield style("Verified", fg="green", bold=True) + f" {count}: {proof}."
    else:
        tally = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
        if result.ok:
            yield style("No damage found:", bold=True) + f" {tally}."
            return
        yield style("Not verified:", fg="red", bold=True) + f" {tally}."
        if counts.keys() <= {"verified", "unfinished"}:
            yield "If negotiations were still running when the log was made, pass --allow-open."


def _problem(finding: Finding, file: str) -> Iterator[str]:
    problem = finding.problem
    assert problem
    yield f"{file}: {problem}"
    subject = f"{problem.field} " if problem.field else ""
    if problem.says:
        yield f"  {subject}says: {problem.says}"
    if problem.should_say:
        yield f"  {subject}should say: {problem.should_say}"


def _comparison(story: Story, what_if: WhatIf) -> Iterator[str]:
    recorded, other = story.outcome, what_if.outcome
    assert recorded
    rows = [
        ("", "recorded", "what if", ""),
        _row("outcome", _ending(recorded.reason), _ending(other.reason)),
        _row("winner", recorded.winner or "-", other.winner or "-")
        if story.machine.tender
        else _row("rounds", str(recorded.rounds), str(other.rounds)),
    ]
    if any(drafts := (story.machine.draft_number(), what_if.story.machine.draft_number())):
        rows.append(_row("drafts", *map(str, drafts)))
    wordings = Wording.by_id(what_if.story.deal, what_if.story.machine.deal)
    for id in recorded.terms or other.terms:
        terms = (
            wordings[id].term(each.terms[id]) if each.terms else "-" for each in (recorded, other)
        )
        rows.append(_row(id, *terms))
    for party in recorded.satisfaction or other.satisfaction:
        before, after = recorded.satisfaction.get(party), other.satisfaction.get(party)
        rows.append(_figure_row(f"satisfaction of {party}", before, after))
    bids = recorded.bids or {}, other.bids or {}
    for name in list(bids[1] | bids[0])[:_MOST_ROWS]:
        rows.append(_figure_row(f"bid of {name}", *[each.get(name) for each in bids]))
    yield from table(rows)
    yield ""
    if not what_if.changed:
        yield "  The outcome would have been the same."
    parties = listed([f"{party} from round {n}" for party, n in what_if.built_in_from.items()])
    accepting = listed([f"{party} from draft {n}" for party, n in what_if.accepted_from.items()])
    yield from _whose_answers(parties and f"for {parties}", accepting and f"for {accepting}")


def _differences(difference: Difference) -> Iterator[str]:
    rounds, lowest = difference.rounds, difference.lowest_satisfaction
    yield from paragraph(
        f"{difference.changed:,} of {counted(difference.decided, 'negotiation')} would have ended "
        f"otherwise, with {counted(difference.deals_gained, 'deal')} gained and "
        f"{difference.deals_lost:,} lost."
    )
    if difference.other_winners:
        yield f"  {counted(difference.other_winners, 'tender')} would have had another winner."
    if difference.misfits:
        misfits = f"the deal or the rules of {difference.misfits:,} more"
        yield f"  The change does not fit {misfits}; --json says why."
    built_in, accepting = difference.with_built_in, difference.with_acceptance
    yield from _whose_answers(
        f"after that in {counted(built_in, 'negotiation')}" if built_in else "",
        f"in {counted(accepting, 'negotiation')}" if accepting else "",
    )
    means = {"rounds": rounds, "lowest satisfaction": lowest}
    commonest = sorted(difference.satisfaction.items(), key=lambda item: -item[1].count)
    means |= {f"satisfaction of {party}": shift for party, shift in commonest[:_MOST_ROWS]}
    rows = [_figure_row(name, m.recorded, m.what_if) for name, m in means.items() if m.count]
    yield ""
    yield from table([("mean", "recorded", "what if", ""), *rows])
    if clauses := difference.changed_terms.most_common(_MOST_ROWS):
        yield ""
        yield from table([("clause", "changed in"), *((id, f"{n:,}") for id, n in clauses)])


def _whose_answers(built_in_answered: str, taken_as_accepted: str) -> Iterator[str]:
    if not (built_in_answered or taken_as_accepted):
        yield from paragraph("Every answer is the recorded one.")
    if built_in_answered:
        yield from paragraph(
            "Recorded answers were used while the queries were the same; the built-in strategy "
            f"answered {built_in_answered}."
        )
    if taken_as_accepted:
        yield from paragraph(
            f"Drafts with no recorded answer that fits were taken as accepted, {taken_as_accepted}."
        )


def _ending(reason: str | None) -> str:
    return "agreed" if reason in (None, "agreed") else f"no deal: {reason}"


def _row(name: str, recorded: str, what_if: str) -> tuple[str, str, str, str]:
    return name, recorded, what_if, "" if recorded == what_if else "changed"


def _figure_row(name: str, before: float | None, after: float | None) -> tuple[str, str, str, str]:
    recorded, what_if = ("-" if each is None else f"{each:.2f}" for each in (before, after))
    if before is None or after is None or recorded == what_if:
        return name, recorded, what_if, ""
    return name, recorded, what_if, f"{after - before:+.2f}"


def offers_after_round(replayed: Replayed) -> Iterator[str]:
    """The offers after a round."""
    state, story = replayed.state, replayed.shown_story
    if state is None or story is None:
        return
    supposed = " (what if)" if replayed.what_if else ""
    yield style(f"{quoted(replayed.negotiation)}{supposed} {_moment(state)}", bold=True)
    yield from paragraph(older_rules(story.machine.rules.version) or "")
    if state.waiting_for:
        owed = f" to answer draft {state.draft}" if state.draft else ""
        yield from paragraph(f"The log stops here, waiting for {listed(state.waiting_for)}{owed}.")
    if state.offers:
        header = "clause", "party", "offer", "concessions", "asked in this round, as"
        wordings = Wording.by_id(story.deal, story.machine.deal)
        rows = [_offer_row(offer, wordings[offer.clause]) for offer in state.offers]
        yield from table([header, *rows])
    yield ""


def _moment(state: State) -> str:
    if state.round == 0:
        return "with no rounds at all" if state.ended else "before the first round"
    if state.waiting_for and not state.ended:
        return f"in round {state.round}"
    return f"after round {state.round}{', the last' if state.ended else ''}"


def _offer_row(offer: Offer, wording: Wording) -> Sequence[str]:
    ends = dict.fromkeys((offer.low, offer.high))
    span = " to ".join(wording.brief(wording.line.point(end, ())) for end in ends)
    return (
        offer.clause,
        offer.party,
        f"{span} (final)" if offer.final else span,
        str(offer.concessions),
        ask_reason(offer.asked) if offer.asked else "",
    )
