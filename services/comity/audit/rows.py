"""Replayed negotiations for programs: a line of JSON each, or rows of CSV."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from comity.audit.results import Replayed
from comity_contracts.outcome import Outcome
from comity_contracts.problems import visible
from comity_engine import consents_of

CSV_HEADER = "negotiation", "verdict", "measure", "name", "recorded", "what_if"

_is_number = re.compile(r"-?[0-9]+(\.[0-9]+)?").fullmatch
_starts_a_formula = re.compile(r"\s*[-=+@－＝＋＠]").match


def json_line(replayed: Replayed) -> str:
    """The outcome as `comity run --json` prints it, with what replay has to add."""
    data: dict[str, Any] = {"negotiation": replayed.negotiation, "verdict": replayed.verdict}
    if story := replayed.story:
        data["rules"] = story.machine.rules.version
    if story and story.outcome:
        data |= story.outcome.model_dump(mode="json")
        data["journal_hash"] = story.chain.head
        if consents := consents_of(story):
            data["consent"] = {party: asdict(each) for party, each in consents.items()}
    if replayed.caveat:
        data["caveat"] = replayed.caveat
    if replayed.problem:
        data["problem"] = asdict(replayed.problem)
    if what_if := replayed.what_if:
        data["what_if"] = what_if.outcome.model_dump(mode="json") | {
            "changed": what_if.changed,
            "changed_terms": what_if.changed_terms,
            "built_in_from": what_if.built_in_from,
            "accepted_from": what_if.accepted_from,
        }
    if replayed.misfit:
        data["misfit"] = replayed.misfit
    if replayed.state:
        data["state"] = asdict(replayed.state)
    return json.dumps(data, separators=(",", ":"))


def csv_rows(replayed: Replayed) -> Iterator[list[str]]:
    """A row for each figure, so that deals with different clauses share their columns."""
    recorded = _figures(replayed.outcome)
    what_if: dict[tuple[str, str], object] = {}
    for party, consent in consents_of(replayed.story).items() if replayed.story else ():
        recorded["consent", party] = consent.how
    if replayed.problem:
        recorded["problem", ""] = str(replayed.problem)
    if replayed.caveat:
        recorded["caveat", ""] = replayed.caveat
    if replayed.misfit:
        what_if["problem", ""] = replayed.misfit
    if replayed.what_if:
        what_if = _figures(replayed.what_if.outcome)
        for party, round in replayed.what_if.built_in_from.items():
            what_if["built_in_from", party] = round
        for party, draft in replayed.what_if.accepted_from.items():
            what_if["accepted_from", party] = draft
    for key in recorded | what_if:
        row = replayed.negotiation, replayed.verdict, *key, recorded.get(key), what_if.get(key)
        yield [_cell(value) for value in row]


def _figures(outcome: Outcome | None) -> dict[tuple[str, str], object]:
    if outcome is None:
        return {}
    return {
        ("status", ""): outcome.status,
        ("reason", ""): outcome.reason,
        ("rounds", ""): outcome.rounds,
        **({("winner", ""): outcome.winner} if outcome.winner else {}),
        **{("bid", candidate): bid for candidate, bid in (outcome.bids or {}).items()},
        **{("term", clause): term for clause, term in outcome.terms.items()},
        **{("satisfaction", party): value for party, value in outcome.satisfaction.items()},
    }


def _cell(value: object) -> str:
    """Text that neither a spreadsheet nor a terminal will act on."""
    text = "" if value is None else visible(str(value))
    return f"'{text}" if _starts_a_formula(text) and not _is_number(text) else text
