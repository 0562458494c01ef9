"""An agent that plays the deals of `deals.py`: `python -m tests.faults.player agent NAME FOLDER`"""

import asyncio
import random
import sys
from contextlib import suppress
from pathlib import Path

import comity
from comity.bus.settings import BusSettings
from comity.consent.keys import new_key
from comity.runtime.tasks import run_until_signalled
from tests.faults.deals import APPROVER, DELEGATOR, approval, conduct_of, manner_of, playbook_of


def player(name, folder, **connection):
    """It notes in the folder what it closes, and which brief negotiations it is thinking over."""

    def note(file, id):
        with (folder / file).open("a") as notes:
            notes.write(f"{id}\n")

    async def playbook(invitation):
        id = invitation.negotiation
        if (conduct := conduct_of(id, name)) == "timeout":
            await asyncio.sleep(3600)
        elif conduct == "withdrawn":
            withdrawals.add(task := asyncio.create_task(withdraw(id)))
            task.add_done_callback(withdrawals.discard)
        return None if conduct == "declined" else playbook_of(id, invitation.party, name)

    async def withdraw(id):
        """It follows the join, and so may come too late."""
        with suppress(comity.ComityError):
            await agent.withdraw(id)

    async def strategy(query):
        manner = manner_of(query.negotiation) if query.round == 1 else "plain"
        if manner == "brief":
            note("thinking", query.negotiation)
        await asyncio.sleep({"brief": 1, "silent": 3600}.get(manner, random.uniform(0, 0.1)))
        return comity.concede(query)

    async def approve(draft):
        is_cancelled = manner_of(draft.negotiation) == "cancelled"
        await asyncio.sleep(3600 if is_cancelled else random.uniform(0, 0.1))
        return approval(draft.negotiation, draft)

    async def on_close(closing):
        note(f"{name}.closed", closing.negotiation)

    withdrawals = set()
    agent = comity.Agent(
        name=name,
        playbook=playbook,
        strategy=None if name == DELEGATOR else strategy,
        on_close=on_close,
        **{"approve": approve, "key": new_key()} if name == APPROVER else {},
        **connection,
    )
    return agent


def notes(folder, file):
    return (folder / file).read_text().split() if (folder / file).exists() else []


async def _serve(stop):
    async with player(sys.argv[2], Path(sys.argv[3])):
        await stop.wait()


if __name__ == "__main__":
    BusSettings().start_logging(libraries=False)
    run_until_signalled(_serve)
