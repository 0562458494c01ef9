"""`comity agent --approve`: showing a draft on the terminal, and asking its owner."""

import asyncio
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path

import click

from comity.errors import BadInput
from comity.files.load import load_playbook
from comity.report.terminal import paragraph, table
from comity.report.wording import Wording, agreed_texts
from comity.runtime.callbacks import call
from comity_contracts.approval import HOLD, Approval, Counter, Draft
from comity_contracts.deal import Deal
from comity_contracts.problems import quoted, visible
from comity_engine import point_deal

_MAX_LINE_BYTES = 2**20


class Terminal:
    def __init__(self, playbook: Path, descriptor: int = 0) -> None:
        self._playbook, self._descriptor = playbook, descriptor
        self._one_at_a_time = asyncio.Lock()
        self._reading: asyncio.Task[str] | None = None

    async def ask(self, draft: Draft) -> Approval:
        """Raises `EOFError` if the input ends."""
        async with self._one_at_a_time:
            if self._reading and not self._reading.done():
                # What is being typed was meant for another draft.
                click.echo("A draft waits for you. Press Enter to see it.")
                await asyncio.shield(self._reading)
            try:
                return await self._answer(draft)
            except asyncio.CancelledError:
                name = visible(f"draft {draft.number} of {draft.negotiation}")
                click.echo(f"\nYou are no longer asked about {name}.")
                raise

    async def _answer(self, draft: Draft) -> Approval:
        """No answer is a default, so that a stray Enter binds nobody."""
        answers = {
            "accept": "be bound by it, if the others accept too",
            "reject": "end with no deal",
        }
        if draft.may_hold:
            answers["hold"] = f"go back to draft {draft.number - 1}"
        if draft.may_counter:
            answers["counter"] = "ask for a new draft, from a changed playbook"
        click.echo("\n".join([*_shown(draft), "", *table(answers.items())]))
        while True:
            answer = (await self._typed(f"Your answer ({', '.join(answers)})")).lower()
            if answer not in answers:
                continue
            if answer != "counter":
                return HOLD if answer == "hold" else answer == "accept"
            try:
                return await self._counter(draft.deal)
            except BadInput as error:
                click.echo(error)

    async def _counter(self, deal: Deal) -> Counter:
        path = await self._typed(f"The changed playbook [{self._playbook}]") or self._playbook
        changed = await call(lambda each: load_playbook(each, deal), path)
        typed = await self._typed("The clauses to reopen, with commas between them [all]")
        if typed in ("", "all"):
            return Counter(changed)
        reopen, ids = [each.strip() for each in typed.split(",")], point_deal(deal).clause_ids
        for clause in reopen:
            ids.index(clause, ())
        return Counter(changed, reopen)

    async def _typed(self, question: str) -> str:
        click.echo(f"{question}: ", nl=False)
        self._reading = asyncio.create_task(call(_read_line, self._descriptor))
        if not (line := await asyncio.shield(self._reading)):
            raise EOFError
        return line.strip()


def _read_line(descriptor: int) -> str:
    """A thread that waits in `sys.stdin` holds its lock, and then Python aborts as it exits."""
    try:
        return os.fsdecode(FileIO(descriptor, closefd=False).readline(_MAX_LINE_BYTES))
    except OSError:  # as under `nohup`
        return ""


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
    for key, note in draft.metadata.items():  # a signature covers them
        yield from paragraph(f"The opener's note {quoted(key)}: {note}")
    change = f" It was {previous.satisfaction:.2f}." if previous else ""
    due = datetime.fromtimestamp(draft.deadline / 1000, UTC)
    yield from paragraph(
        f"Your satisfaction is {draft.satisfaction:.2f} of 100.{change} "
        f"Answer by {due:%Y-%m-%d %H:%M} UTC, or there is no deal."
    )
