"""A closed story as text for a terminal. Its own characters are ASCII, so any terminal shows it."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import combining, east_asian_width

from click import style

from comity.report import policies, sentences
from comity.report.sentences import clause_name, counted, listed
from comity_contracts.outcome import Outcome
from comity_contracts.problems import visible
from comity_engine.journal.story import Concession, Story
from comity_engine.views.alternatives import by_policy

WIDTH = 100
_MOST_ROWS = 60
"""A longer account is summed up. Terms and satisfaction are always shown in full."""
_WIDEST_COLUMN = 40
_BAR = 40


def explanation(story: Story) -> Iterator[str]:
    """The lines of the whole account."""
    outcome = story.outcome
    assert outcome is not None
    if story.deal.title:
        yield style(_one_line(story.deal.title), bold=True)
    parties = _one_line(listed(story.deal.parties))
    rounds = counted(outcome.rounds, "round")
    if outcome.status == "no_deal":
        yield style("No deal", fg="red", bold=True) + f" between {parties}."
        yield from paragraph(sentences.no_deal_reason(outcome), indent=0)
        yield from paragraph(policies.unproven(story) or "", indent=0)
        yield from section("How near it came", _at_most(policies.near_miss(story)))
        yield from section("Who conceded when", _concessions(story))
        return
    yield style("Agreed", fg="green", bold=True) + f" by {parties} after {rounds}."
    yield from paragraph(policies.unproven(story) or "", indent=0)
    yield from section("Terms", table(_terms(story, outcome)))
    yield from section("Who conceded when", _concessions(story))
    yield from section("Why each clause fell as it did", _rulings(story, outcome))
    yield from section("Fairness pass", _flips(story))
    yield from section("Satisfaction, out of 100", table(_satisfaction(story, outcome)))


def comparison(story: Story) -> list[str]:
    """The three policies, from the same final offers."""
    if results := by_policy(story):
        lines = list(table(policies.side_by_side(story, results)))
    else:
        lines = ["  No policy would give a deal: the negotiation ended before any was applied."]
    if not all(result.proven for result in results.values()):
        lines.append("  * Not proven: the search stopped at its bound on work.")
    return section("The policies side by side", lines)


def summary(outcome: Outcome) -> str:
    """One line, for a batch."""
    if outcome.status == "no_deal":
        return _one_line(f"no deal. {sentences.no_deal_reason(outcome)}")
    terms = listed([f"{clause}={term}" for clause, term in outcome.terms.items()], 12)
    each = listed([f"{party} {value:.2f}" for party, value in outcome.satisfaction.items()])
    rounds = counted(outcome.rounds, "round")
    agreed = "agreed" if outcome.proven else "agreed, but not proven best,"
    return _one_line(f"{agreed} after {rounds} on {terms}; satisfaction: {each}")


def section(heading: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return ["", style(heading, bold=True), *body] if body else []


def paragraph(text: str, indent: int = 2) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(
        _one_line(text),
        WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """A very wide cell is not cut, but neither does it widen its whole column."""
    cells = [[_one_line(cell) for cell in row] for row in rows]
    widths = [
        max((width for width in map(_width, column) if width <= _WIDEST_COLUMN), default=0)
        for column in zip(*cells, strict=True)
    ]
    for row in cells:
        padded = (
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        yield f"  {'  '.join(padded)}".rstrip()


def _one_line(text: str) -> str:
    return text if text.isprintable() else visible(" ".join(text.split()))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 1 + (east_asian_width(each) in "WF") for each in text)


def _terms(story: Story, outcome: Outcome) -> Iterator[tuple[str, str]]:
    for index, clause in enumerate(story.deal.clauses):
        term = outcome.terms[clause.id]
        label = next((option.label for option in clause.options or () if option.id == term), None)
        shown = f"{label} ({term})" if label and label != term else f"{term} {clause.unit or ''}"
        yield clause_name(story, index), shown


def _concessions(story: Story) -> Iterator[str]:
    concessions = story.concessions()
    if len(concessions) > _MOST_ROWS:
        yield from table(_concessions_by_party(story, concessions))
        yield from paragraph(f"That sums up {len(concessions):,} asks; --report shows them.")
    elif concessions:
        yield from table(_concessions_by_round(story, concessions))
        yield ""
        for reason in dict.fromkeys(concession.ask.reason for concession in concessions):
            yield f"  {reason}: {sentences.ask_reason(reason)}"


def _concessions_by_round(story: Story, concessions: list[Concession]) -> Iterator[Sequence[str]]:
    deal = story.negotiation.deal
    yield "round", "party", "clause", "answer", "asked for its"
    last_round = 0
    for each in concessions:
        clause = deal.clauses[each.ask.clause]
        low, high = map(clause.value, each.after)
        offer = low if low == high else f"{low} to {high}"
        verb = (
            "offers" if each.after != each.before else "final at" if each.answered else "silent at"
        )
        number = f"{each.round:>5}" if each.round != last_round else ""
        yield (
            number,
            deal.parties.names[each.ask.party],
            clause.id,
            f"{verb} {offer}",
            each.ask.reason,
        )
        last_round = each.round


def _concessions_by_party(story: Story, concessions: list[Concession]) -> Iterator[Sequence[str]]:
    deal = story.negotiation.deal
    asked = Counter(each.ask.party for each in concessions)
    rounds: dict[int, list[int]] = {party: [] for party in deal.listed_parties}
    for each in concessions:
        if each.after != each.before:
            rounds[each.ask.party].append(each.round)
    yield "party", "conceded", "stood firm", "conceded in rounds"
    for party, when in rounds.items():
        span = (
            f"{when[0]} to {when[-1]}"
            if when and when[0] != when[-1]
            else "".join(map(str, when[:1]))
        )
        yield (
            deal.parties.names[party],
            f"{len(when):>8,}",
            f"{asked[party] - len(when):>10,}",
            span,
        )


def _rulings(story: Story, outcome: Outcome) -> Iterator[str]:
    if len(outcome.clauses) > _MOST_ROWS:
        by_rule = Counter(clause.rule for clause in outcome.clauses).most_common()
        yield from table(
            (rule, counted(count, "clause"), sentences.rule_in_brief(rule))
            for rule, count in by_rule
        )
        yield from paragraph("--report and --json show each clause.")
        return
    assert story.resolution is not None
    flipped = {flip.clause for flip in story.resolution.flips}
    for index, ruling in enumerate(story.resolution.rulings):
        searched = policies.searched(story, index)
        steps = [ruling.rule, *["flipped"] * (index in flipped), *["search"] * bool(searched)]
        yield _one_line(f"  {clause_name(story, index)} ({', then '.join(steps)})")
        yield from paragraph(sentences.clause_rule(story, index), indent=4)
        yield from paragraph(searched or "", indent=4)


def _flips(story: Story) -> Iterator[str]:
    assert story.resolution is not None
    yield from paragraph(sentences.fairness_summary(story))
    yield from _at_most([sentences.flip_reason(story, flip) for flip in story.resolution.flips])


def _at_most(items: list[str]) -> Iterator[str]:
    for item in items[:_MOST_ROWS]:
        first, *rest = paragraph(item, indent=4)
        yield from (f"  - {first.lstrip()}", *rest)
    if len(items) > _MOST_ROWS:
        yield from paragraph(f"There are {len(items) - _MOST_ROWS:,} more; --report shows them.")


def _satisfaction(story: Story, outcome: Outcome) -> Iterator[Sequence[str]]:
    assert story.resolution is not None
    deal, before = story.negotiation.deal, story.resolution.satisfaction_before_flips
    for party in deal.listed_parties:
        name = deal.parties.names[party]
        value, was = outcome.satisfaction[name], before[party] / 100
        bar = ("#" * round(value * _BAR / 100)).ljust(_BAR, ".")
        yield name, f"{value:6.2f}", bar, f"was {was:.2f} clause by clause" if was != value else ""
