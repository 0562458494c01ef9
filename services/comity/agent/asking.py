"""`comity agent --approve`: showing a draft on the terminal, and asking its owner."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

import click

from comity.errors import BadInput
from comity.files.load import load_playbook
from comity.report.terminal import paragraph, table
from comity.report.wording import Wording, agreed_texts
from comity_contracts.approval import HOLD, Approval, Counter, Draft
from comity_contracts.deal import Deal
from comity_contracts.problems import visible
from comity_engine import point_deal

_one_at_a_time = Lock()


def ask(playbook: Path, draft: Draft) -> Approval:
    """No answer is a default, so that a stray Enter binds nobody."""
    answers = {"accept": "be bound by it, if the others accept too", "reject": "end with no deal"}
    if draft.may_hold:
        answers["hold"] = f"go back to draft {draft.number - 1}"
    if draft.may_counter:
        answers["counter"] = "ask for a new draft, from a changed playbook"
    with _one_at_a_time:
        click.echo("\n".join([*_shown(draft), "", *table(answers.items())]))
        while True:
            choices = click.Choice(list(answers), case_sensitive=False)
            if (answer := click.prompt("Your answer", type=choices)) != "counter":
                return HOLD if answer == "hold" else answer == "accept"
            try:
                return _counter(playbook, draft.deal)
            except BadInput as error:
                click.echo(error)


def _counter(playbook: Path, deal: Deal) -> Counter:
    changed = load_playbook(click.prompt("The changed playbook", str(playbook)), deal)
    typed = click.prompt("The clauses to reopen, with commas between them", "all")
    if typed == "all":
        return Counter(changed)
    reopen, ids = [each.strip() for each in typed.split(",")], point_deal(deal).clause_ids
    for clause in reopen:
        ids.index(clause, ())
    return Counter(changed, reopen)


def _shown(draft: Draft) -> Iterator[str]:
    deal, previous = draft.deal, draft.previous
    points = point_deal(deal)
    wordings, terms = list(Wording.by_id(deal, points).values()), points.points(draft.terms)
    others = ", ".join(agent for party, agent in draft.agents.items() if party != draft.party)
    yield ""
    yield visible(f"Draft {draft.number} of {draft.negotiation}, with {others}")
    if draft.refusal:
        yield from paragraph(f"Your last answer was refused. {draft.refusal}")
    elif draft.repeats:
        yield from paragraph(f"This is draft {draft.repeats} again.")
    before = points.points(previous.terms) if previous else terms
    yield from table(
        (each.label, each.with_unit(now), f"was {each.with_unit(was)}" * (was != now))
        for each, now, was in zip(wordings, terms, before, strict=True)
    )
    for texts in agreed_texts(wordings, terms):
        for text in texts:
            yield from paragraph(text)
    change = f" It was {previous.satisfaction:.2f}." if previous else ""
    due = datetime.fromtimestamp(draft.deadline / 1000, UTC)
    yield from paragraph(
        f"Your satisfaction is {draft.satisfaction:.2f} of 100.{change} "
        f"Answer by {due:%Y-%m-%d %H:%M} UTC, or there is no deal."
    )
