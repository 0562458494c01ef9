"""An ending as text for a terminal. Its own characters are ASCII, so any terminal shows it."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from unicodedata import combining, east_asian_width

from click import style

from comity.report import consent, drafts, fairness, own_reasons, policies, sentences, tenders
from comity.report.clauses import terms_of
from comity.report.readers import satisfaction_of
from comity.report.requirements import requirement_views
from comity.report.rulings import clause_rule, shown_rule
from comity.report.sentences import counted, listed
from comity.report.wording import Wording
from comity_contracts.outcome import Result
from comity_contracts.problems import printable, visible
from comity_engine import Alternatives, Sight, Story

WIDTH = 100
_MOST_ROWS = 60
"""A longer account is summed up. Terms and satisfaction are always shown in full."""
_MOST_CHARGES = 10
_WIDEST_COLUMN = 40
_BAR = 30


def explanation(sight: Sight) -> Iterator[str]:
    """The lines of the whole account of a closed negotiation."""
    result, story = sight.result, sight.story
    assert result is not None
    if sight.title:
        yield style(_one_line(sight.title), bold=True)
    parties = _one_line(listed([sight.names[party] for party in sight.listed]))
    doubt = (policies.doubt(story) if story else sentences.unproven(result)) or ""
    notes = [*paragraph(doubt, 0), *paragraph(sentences.older_rules(sight.rules) or "", 0)]
    if result.status == "no_deal":
        yield style("No deal", fg="red", bold=True) + f" between {parties}."
        reason = sentences.no_deal_reason(result, sight.reader, all_joined=sight.all_joined)
        yield from paragraph(reason, indent=0)
        yield from notes
        if story:
            yield from section("Bids", _bids(story))
            yield from section("What conflicts", conflict(policies.conflict_in(story)))
            yield from section("How near it came", _at_most(policies.near_miss(story)))
        yield from section("Who conceded when", _concessions(sight))
        yield from _approval(sight)
        return
    yield style("Agreed", fg="green", bold=True) + f" by {parties} {_one_line(_how(sight))}."
    yield from notes
    yield from section("Terms", table(_terms(sight)))
    yield from section("Bids", _bids(story) if story else ())
    yield from section("Wording", _wording(sight))
    yield from section("Consent", _consent(sight))
    yield from section("Requirements", _requirements(sight))
    yield from section("Who conceded when", _concessions(sight))
    yield from _approval(sight)
    if story:
        yield from section(
            "After the counters", paragraph(" ".join(policies.after_counters(story)))
        )
        yield from section("Why each clause fell as it did", _rulings(story))
        yield from section("Fairness pass", _flips(story))
        yield from section("Search", paragraph(" ".join(policies.search_reasons(story))))
    else:
        yield from section("Why each clause fell as it did", _own_reasons(sight))
    scale = "where 100 is all that a party aimed for" if _is_awarding(sight) else "out of 100"
    yield from section(f"Satisfaction, {scale}", _satisfaction(sight))


def _how(sight: Sight) -> str:
    drafts = [counted(sight.agreed_draft, "draft")] if sight.agreed_draft else []
    if tender := tenders.tender_view(sight):
        return ", after ".join([tenders.award_in_brief(tender), *drafts])
    return f"after {listed([counted(sight.rounds, 'round'), *drafts])}"


def _is_awarding(sight: Sight) -> bool:
    """Whether the reader sees the satisfaction of a party that awards a tender."""
    return sight.tender is not None and sight.tender.candidate is None


def _bids(story: Story) -> Iterator[str]:
    bids, award = tenders.bid_views(story)
    if bids:
        yield from table(
            (each.candidate, "     -" if each.bid is None else f"{each.bid:6.2f}", each.note)
            for each in bids
        )
        yield from ("", *paragraph(" ".join([tenders.BID, *award])))


def conflict(lines: Sequence[str]) -> list[str]:
    """The opening sentence, and the others as a list."""
    return [*paragraph(lines[0]), *_at_most(lines[1:])] if lines else []


def comparison(story: Story) -> list[str]:
    """The three policies, from the same final offers."""
    if outcomes := Alternatives(story).by_policy():
        lines = list(table(policies.side_by_side(story, outcomes)))
        lines += paragraph(policies.alternatives_after_counters(story) or "")
    elif story.machine.drafts:
        lines = ["  There is nothing to compare: it ended with no draft agreed."]
    else:
        lines = ["  No policy would give a deal: the negotiation ended before any was applied."]
    if not all(outcome.proven for outcome in outcomes.values()):
        lines.append(f"  * {sentences.NOT_PROVEN}.")
    return section("The policies side by side", lines)


def public_result(result: Result, wordings: Mapping[str, Wording] | None = None) -> str:
    """Without the deal's `wordings`, an amount cannot be told from an option's id."""
    name, doubt = visible(result.negotiation), paragraph(sentences.unproven(result) or "")
    if result.reason:
        lines = [_one_line(f"{name}: no deal. {sentences.no_deal_reason(result)}")]
    else:
        terms = table(
            (printable(clause), wordings[clause].term(term) if wordings else visible(term))
            for clause, term in result.terms.items()
        )
        lines = [f"{name}: agreed {_reached(result)}", *terms]
    return "\n".join(lines + doubt)


def summary(story: Story) -> str:
    """One line, for a batch."""
    outcome, wordings = story.outcome, Wording.by_id(story.deal, story.machine.deal)
    assert outcome is not None
    if outcome.status == "no_deal":
        reason = sentences.no_deal_reason(outcome, all_joined=bool(story.machine.playbooks))
        return _one_line(f"no deal. {reason}")
    terms = listed([f"{id}={wordings[id].term(term)}" for id, term in outcome.terms.items()], 12)
    each = listed([f"{party} {value:.2f}" for party, value in outcome.satisfaction.items()])
    agreed = "agreed" if outcome.proven else "agreed, but not proven best,"
    return _one_line(f"{agreed} {_reached(outcome)} on {terms}; satisfaction: {each}")


def _reached(result: Result) -> str:
    if result.winner:
        return f"with {visible(result.winner)}"
    return f"after {counted(result.rounds, 'round')}"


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


def _terms(sight: Sight) -> Iterator[tuple[str, str]]:
    for seen in sight.clauses:
        assert seen.term is not None
        wording, term = Wording(seen.clause, seen.line), seen.line.value(seen.term)
        shown = wording.with_unit(seen.term)
        has_label = seen.clause.options and wording.text(seen.term) != term
        yield wording.label, f"{shown} ({term})" if has_label else shown


def _wording(sight: Sight) -> Iterator[str]:
    worded = [term for term in terms_of(sight) if term.wording]
    for term in worded[:_MOST_ROWS]:
        yield f"  {_one_line(term.label)}"
        for line in "\n".join(term.wording).splitlines():
            yield from paragraph(line, indent=4)
    yield from _more(len(worded))


def _consent(sight: Sight) -> Iterator[str]:
    if each := consent.consent_sentences(sight):
        yield from _at_most(each)
        yield from paragraph(consent.ONLY_SIGNATURES)


def _approval(sight: Sight) -> Iterator[str]:
    for draft in drafts.draft_views(sight):
        rows = [(t.label, t.term, f"was {t.was}" if t.was else "") for t in draft.terms]
        lines = [*paragraph(draft.origin), *(f"  {line}" for line in table(rows))]
        if draft.terms_left_out:
            lines.append(f"    and {counted(draft.terms_left_out, 'more term')}")
        lines += [*paragraph(draft.satisfaction), *_at_most(draft.answers)]
        yield from section(f"Draft {draft.number}", lines)
    yield from section("Extensions", _at_most(drafts.extension_sentences(sight)))


def _requirements(sight: Sight) -> Iterator[str]:
    lines = []
    for each in requirement_views(sight):
        owner = "public" if each.party is None else "yours" if sight.reader else each.party
        state = f"binding on {listed(each.binding_on)}" if each.binding_on else "not binding"
        lines.append(f"{owner}: `{each.text}` is met, and {state}.")
    yield from _at_most(lines)


def _own_reasons(sight: Sight) -> Iterator[str]:
    for seen in sight.clauses[:_MOST_ROWS]:
        yield f"  {_one_line(Wording(seen.clause, seen.line).label)}"
        yield from paragraph(" ".join(own_reasons.why_this_term(sight, seen)), indent=4)
    yield from _more(len(sight.clauses))
    for text in own_reasons.how_terms_were_set(sight):
        yield from ("", *paragraph(text))


def _concessions(sight: Sight) -> Iterator[str]:
    moves = [(seen, move) for seen in sight.clauses for move in seen.moves]
    if len(moves) > _MOST_ROWS:
        yield from table(_concessions_by_party(sight))
        yield from paragraph(f"That sums up {len(moves):,} asks; --report shows them.")
    elif moves:
        moves.sort(key=lambda each: each[1].round)
        rows, last_round = [("round", "party", "clause", "answer", "asked for its")], 0
        for seen, move in moves:
            offer = " to ".join(
                map(Wording(seen.clause, seen.line).brief, dict.fromkeys(move.offer))
            )
            verb = {"widened": "offers", "held": "final at"}.get(move.answer, "silent at")
            number, last_round = f"{move.round:>5}" * (move.round != last_round), move.round
            party, answer = sight.names[move.party], f"{verb} {offer}"
            rows.append((number, party, seen.clause.id, answer, move.reason or ""))
        yield from table(rows)
        yield ""
        for reason in dict.fromkeys(move.reason for _, move in moves if move.reason):
            yield f"  {reason}: {sentences.ask_reason(reason)}"


def _concessions_by_party(sight: Sight) -> Iterator[Sequence[str]]:
    asked: Counter[int] = Counter()
    rounds: dict[int, list[int]] = {party: [] for party in sight.listed}
    for move in (move for seen in sight.clauses for move in seen.moves):
        asked[move.party] += 1
        if move.answer == "widened":
            rounds[move.party].append(move.round)
    yield "party", "conceded", "stood firm", "conceded in rounds"
    for party, when in rounds.items():
        span = " to ".join(map(str, sorted({min(when), max(when)}))) if when else ""
        yield sight.names[party], f"{len(when):>8,}", f"{asked[party] - len(when):>10,}", span


def _rulings(story: Story) -> Iterator[str]:
    assert story.outcome is not None
    assert story.resolution is not None
    if len(story.outcome.clauses) > _MOST_ROWS:
        rules = (shown_rule(story, n, each.rule) for n, each in enumerate(story.outcome.clauses))
        by_rule = Counter(rules).most_common()
        yield from table(
            (rule, counted(count, "clause"), sentences.rule_in_brief(rule))
            for rule, count in by_rule
        )
        yield from paragraph("--report and --json show each clause.")
        return
    flipped = {flip.clause for flip in story.resolution.flips}
    for index, ruling in enumerate(story.resolution.rulings):
        searched = policies.searched(story, index)
        rule = shown_rule(story, index, ruling.rule)
        steps = [rule, *["flipped"] * (index in flipped), *["search"] * bool(searched)]
        yield _one_line(f"  {Wording.of(story, index).label} ({', then '.join(steps)})")
        yield from paragraph(" ".join(clause_rule(story, index)), indent=4)
        yield from paragraph(searched or "", indent=4)


def _flips(story: Story) -> Iterator[str]:
    yield from paragraph(fairness.fairness_summary(story))
    yield from _at_most(fairness.charge_reasons(story), _MOST_CHARGES)
    yield from _at_most(list(fairness.flip_reasons(story).values()))
    standings = fairness.standings(story)
    if 0 < len(standings) <= _MOST_ROWS:
        rows = [
            (s.party, *(f"{x:6.2f}" for x in (s.share, s.charge, s.before_flips, s.after_flips)))
            for s in standings
        ]
        yield from ("", *table([("party", " share", "charge", "standing", "after flips"), *rows]))
        yield from paragraph(sentences.standing_in_brief(standings))


def _at_most(items: Sequence[str], most: int = _MOST_ROWS) -> Iterator[str]:
    for item in items[:most]:
        first, *rest = paragraph(item, indent=4)
        yield from (f"  - {first.lstrip()}", *rest)
    yield from _more(len(items), most)


def _more(count: int, most: int = _MOST_ROWS) -> list[str]:
    more = count - most
    return paragraph(f"There are {more:,} more; --report shows them.") if more > 0 else []


def _satisfaction(sight: Sight) -> Iterator[str]:
    rows, figures = [], satisfaction_of(sight)
    for each in figures:
        value, was = each.overall, each.before_flips
        bar = ("#" * round(min(value, 100) * _BAR / 100)).ljust(_BAR, ".")
        share = [] if each.share is None else [f"share {each.share:6.2f}"]
        earlier = "" if was in (None, value) else f"was {was:.2f} clause by clause"
        rows.append((each.party, f"{value:6.2f}", bar, earlier, *share))
    yield from table(rows)
    if figures[0].share is not None:
        yield from paragraph(sentences.SHARE)
